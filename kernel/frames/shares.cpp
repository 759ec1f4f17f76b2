#include "kernel/frames/shares.h"

#include "kernel/cpu/locked.h"

namespace nagi::shares {
namespace {

constinit std::array<SpinLock, 64> size_locks;

// Visits the frames behind an entry, while their size cannot change.
template <class Visit> auto with_frames(Frame& first, PageSize size, Visit visit)
{
    if (size == PageSize::Small)
        return visit(std::span(&first, 1));
    SpinLock& lock = size_locks[raw(first.address()) / large_page_size % size_locks.size()];
    const auto unlock = [](SpinLock* held) { held->unlock(); };
    lock.lock();
    const std::unique_ptr<SpinLock, decltype(unlock)> guard(&lock, unlock);
    return visit(std::span(&first, first.size == PageSize::Large ? 1 : pages_per_large_page));
}

} // namespace

void add(Frame& first, PageSize size)
{
    with_frames(first, size, [](std::span<Frame> all) {
        for (Frame& frame : all)
            frame.owners++;
    });
}

size_t drop(Frame& first, PageSize size, FrameList& orphans)
{
    return with_frames(first, size, [&](std::span<Frame> all) {
        size_t kept = 0;
        for (Frame& frame : all) {
            if (frame.owners.fetch_sub(1) == 1)
                orphans.push(frame);
            else
                kept++;
        }
        return kept * (bytes(size) / all.size());
    });
}

bool take_over(Frame& first, PageSize size)
{
    return with_frames(first, size, [&](std::span<Frame> all) {
        if (std::ranges::any_of(all, [](const Frame& frame) { return frame.owners != 1; }))
            return false;
        first.size = size;
        return true;
    });
}

void split(Frame& first)
{
    with_frames(first, PageSize::Large, [&](std::span<Frame> all) {
        if (all.size() == 1)
            frames::split(first);
    });
}

} // namespace nagi::shares

#pragma once

#include "ihk/abi/counters.h"
#include "ihk/abi/space.h"
#include "kernel/frames/frames.h"

namespace nagi {

// An address space's memory, in its own record and in its job's. Any number of cores may write at once.
//
// The job's processes share its record, so small pages reach it in steps. Growth is reported before anything
// is taken off, which keeps the peak of a job of one process exact.
class Books {
public:
    static constexpr int64_t step_for_job = 2 << 20;

    Books(nagi_space_record& space, nagi_job_memory& job) : space_(space), job_(job) {}

    nagi_space_record& record() const { return space_; }

    void enter(uint8_t node, PageSize size, int64_t change)
    {
        add_shared(space_.resident, space_.peak_resident, change);
        if (change < 0 && unreported_.load(std::memory_order_relaxed) > 0)
            report();
        if (size != PageSize::Small || node != node_in_steps_) [[unlikely]]
            return enter_at_once(node, size, change);
        if (const int64_t sum = unreported_ += change; sum >= step_for_job || sum <= -step_for_job)
            [[unlikely]]
            report();
    }

    // Small pages of other nodes, or of all until this is called, reach the job at once.
    void use_steps_for(uint8_t node) { node_in_steps_ = node; }

    [[gnu::noinline]] void report()
    {
        if (const int64_t change = unreported_.exchange(0))
            add_to_job(node_in_steps_, PageSize::Small, change);
    }

private:
    // What has been given back must not add to the peak.
    [[gnu::noinline]] void enter_at_once(uint8_t node, PageSize size, int64_t change)
    {
        if (unreported_.load(std::memory_order_relaxed) < 0)
            report();
        add_to_job(node, size, change);
    }

    void add_to_job(uint8_t node, PageSize size, int64_t change)
    {
        const auto kind = size == PageSize::Large ? NAGI_PAGE_LARGE : NAGI_PAGE_SMALL;
        add_shared(job_.total, job_.peak_total, change);
        add_shared(job_.resident[node][kind], job_.peak[node][kind], change);
    }

    template <class T> static void add_shared(T& sum, T& peak, int64_t change)
    {
        const T now = std::atomic_ref(sum) += change;
        for (T seen = peak; seen < now && !std::atomic_ref(peak).compare_exchange_weak(seen, now);) {
        }
    }

    nagi_space_record& space_;
    nagi_job_memory& job_;
    uint8_t node_in_steps_ = NAGI_MAX_NODES;
    alignas(64) std::atomic<int64_t> unreported_ = 0;
};

// Counts frames for the books, which get a run of like frames as one entry. Cores that share the lock of the
// pages each count in a copy. Only a FaultLease leaves anything unpublished outside that lock.
class Usage {
public:
    void report_to(Books& books) { books_ = &books; }

    nagi_space_record& record() const { return books_->record(); }
    void change_discount(int64_t change) const { std::atomic_ref(record().discount) += change; }

    // The size is the entry's.
    void add(const Frame& frame, PageSize size) { count(frame.node, size, +1); }
    void remove(const Frame& frame, PageSize size) { count(frame.node, size, -1); }

    // For a large page that is split.
    void count_in_parts(const Frame& large)
    {
        remove(large, PageSize::Large);
        count(large.node, PageSize::Small, pages_per_large_page);
        publish();
    }

    int64_t unpublished_frames() const { return frames_; }
    void publish()
    {
        if (frames_ != 0)
            books_->enter(node_, size_, std::exchange(frames_, 0) * bytes(size_));
    }

private:
    void count(uint8_t node, PageSize size, int change)
    {
        if (node != node_ || size != size_) [[unlikely]] {
            publish();
            node_ = node;
            size_ = size;
        }
        frames_ += change;
    }

    Books* books_ = nullptr;
    int64_t frames_ = 0;
    uint8_t node_ = 0;
    PageSize size_ = PageSize::Small;
};

} // namespace nagi

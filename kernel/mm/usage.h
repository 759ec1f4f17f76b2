#pragma once

#include "ihk/abi/counters.h"
#include "ihk/abi/space.h"
#include "kernel/frames/frames.h"

namespace nagi {

// Counts an address space's memory, for itself and its job. A run of like frames is published once.
// Nothing is left unpublished outside the lock, so cores that share the lock each count in a copy.
class Usage {
public:
    void report_to(nagi_space_record& space, nagi_job_memory& job)
    {
        space_ = &space;
        job_ = &job;
    }

    nagi_space_record& record() const { return *space_; }
    void change_discount(int64_t change) const { std::atomic_ref(space_->discount) += change; }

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

    void publish()
    {
        const int64_t change = std::exchange(frames_, 0) * bytes(size_);
        if (change == 0)
            return;
        const auto size = size_ == PageSize::Large ? NAGI_PAGE_LARGE : NAGI_PAGE_SMALL;
        add_shared(space_->resident, space_->peak_resident, change);
        add_shared(job_->total, job_->peak_total, change);
        add_shared(job_->resident[node_][size], job_->peak[node_][size], change);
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

    template <class T> static void add_shared(T& sum, T& peak, int64_t change)
    {
        const T now = std::atomic_ref(sum) += change;
        for (T seen = peak; seen < now && !std::atomic_ref(peak).compare_exchange_weak(seen, now);) {
        }
    }

    nagi_space_record* space_ = nullptr;
    nagi_job_memory* job_ = nullptr;
    int64_t frames_ = 0;
    uint8_t node_ = 0;
    PageSize size_ = PageSize::Small;
};

} // namespace nagi

// What a thread's system calls must pass: seccomp, and Syscall User Dispatch.
#pragma once

#include <optional>

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "kernel/frames/frame_array.h"
#include "kernel/hal/user.h"
#include "kernel/sched/job.h"

namespace nagi {

// One program, and through it those that were installed before. It never changes once it is in use.
class Filter {
public:
    static void release(Filter* filter);
    struct Release {
        void operator()(Filter* filter) const { release(filter); }
    };
    using Held = std::unique_ptr<Filter, Release>;

    static Result<Held> read(const Job& job, UserPtr<const sock_filter> program, size_t length,
                             Filter* previous);
    static Filter* with_handle(uint64_t handle) { return reinterpret_cast<Filter*>(handle); }
    uint64_t hold(); // Returns the handle.

    struct Verdict {
        uint32_t value;
        bool linux_agrees; // Its copies would give the same.
    };
    Verdict judge(const seccomp_data& call) const;
    bool includes(const Filter* other) const;

    bool is_whole_in_linux = true;

    Filter(unsigned job, size_t length) : job_(job), length_(length) {}

private:
    size_t bytes() const { return 2 * page_size + align_up(length_ * sizeof(sock_filter)); }

    FrameArray<sock_filter, BPF_MAXINSNS> program_;
    unsigned job_;
    size_t length_;
    Filter* previous_ = nullptr;
    std::atomic<unsigned> holders_ = 1;
};

class CallChecks {
public:
    CallChecks() = default;
    CallChecks(const CallChecks&) = delete;
    ~CallChecks() { Filter::release(filter_); }

    // Calls below this number go straight to their handlers. So a thread without checks pays nothing.
    unsigned open_below() const { return open_below_; }

    // Another thread may replace it at any time, but only by one that includes it.
    Filter* filter() const { return filter_; }
    void add(Filter* filter);
    void inherit(const CallChecks& parent);

    bool is_strict() const { return is_strict_; }
    void make_strict();

    struct Dispatch {
        UserAddr start;
        size_t size; // The calls from here are made as usual. It may wrap round.
        UserPtr<const char> selector;
    };
    const std::optional<Dispatch>& dispatch() const { return dispatch_; }
    void set_dispatch(std::optional<Dispatch> dispatch);

    void set_traced(bool is_traced);

private:
    void close() { store_release(open_below_, 0); }

    unsigned open_below_ = NAGI_SYSCALL_SLOTS;
    bool is_strict_ = false;
    std::atomic<Filter*> filter_ = nullptr;
    std::optional<Dispatch> dispatch_;
};

} // namespace nagi

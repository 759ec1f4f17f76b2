// What the proxy keeps for its program beside what Linux keeps.
#pragma once

#include <atomic>
#include <cstdint>

#include "mcexec/linux/calls.h"
#include "mcexec/proxy/shadow/descriptor_marks.h"

namespace nagi {

struct Process {
    // No signal handler takes it.
    class Lock {
    public:
        explicit Lock(Process& process) : process_(process)
        {
            while (process_.locked_.exchange(true, std::memory_order_acquire))
                linux_call(SYS_sched_yield);
        }
        Lock(const Lock&) = delete;
        ~Lock() { process_.locked_.store(false, std::memory_order_release); }

    private:
        Process& process_;
    };

    // For a child, which has no other thread that could hold the lock.
    void start_from(const Process& parent)
    {
        page_files = parent.page_files;
        locked_ = false;
    }

    // Its threads are about to have different tables of descriptors.
    void note_separate_tables()
    {
        const Lock lock(*this);
        page_files.make_permanent();
    }

    DescriptorMarks page_files; // Those that may be pagemap or clear_refs.

private:
    std::atomic<bool> locked_ = false;
};

// That of all threads here, but for a child of vfork.
inline constinit Process main_process;

} // namespace nagi

// The Linux thread that stands for one LWK thread, and makes its system calls.
#pragma once

#include <csignal>
#include <cstdint>
#include <span>

#include "base/address.h"
#include "ihk/abi/job.h"
#include "mcexec/proxy/shadow/process.h"

namespace nagi {

// Where the driver put things in this address space.
struct Places {
    uint64_t gate, window_end;
};
inline constinit Places places{};

inline constinit uint64_t job_flags = 0; // enum nagi_job_flag

// It lies in the last page of its thread's block, above the stack, since the gate can name only whole pages.
// The first thread's block is part of the proxy's own data, which spares a short process some page tables.
// The others lie above the window, by slot, and a forked child inherits none of those.
class Shadow {
public:
    static inline const size_t block_size = NAGI_SHADOW_BLOCK_SIZE;

    // Prepares the block of a slot, once its last shadow has ended. Returns null if Linux has no memory for
    // it.
    static Shadow* create(uint32_t slot, Process& process);

    // In a new address space.
    static Shadow& create_first(uint32_t slot);

    static Shadow& first();
    static Shadow& current();
    static Shadow& around(uint64_t address); // In whose block it lies.

    void* stack_top() { return this; }
    uint64_t block() const { return reinterpret_cast<uint64_t>(this) + page_size - block_size; }

    // Each returns with the LWK thread's next request.
    void attach();
    void answer(long result);

    // Makes a call for the program. Gives NAGI_NOT_STARTED if a signal comes before it has any effect.
    long forward(const nagi_request& call);

    // The same for a call that is not quite the program's, which a seccomp filter might judge otherwise.
    long forward_altered(nagi_request call)
    {
        put_own_mark(call.number, call.args);
        return forward(call);
    }

    // Asks the LWK about a process (0 is our own). Returns 0, with the answer in payload(), or minus an
    // errno: ESRCH if the process is not on this LWK, EACCES if it is another user's.
    long inquire(int pid, nagi_inquiry inquiry, uint64_t argument = 0);

    // Brings Linux's figures for this process's CPU time, faults and peak memory up to date.
    void settle() { enter_driver(NAGI_GATE_SETTLE); }

    // So that /proc/PID/io shows only what the program has read and written.
    void forget_io() { enter_driver(NAGI_GATE_FORGET_IO); }

    long enter_driver(nagi_gate_operation operation);
    nagi_exchange_head& head() { return exchange_.head; }
    const nagi_request& request() const { return exchange_.request; }
    nagi_payload& payload() { return exchange_.payload; }
    Process& process() { return *process_; }
    void use_process(Process& process) { process_ = &process; }

    // The signal that the handler took from Linux. All others are blocked until the LWK has it.
    bool holds_signal() const
    {
        return __atomic_load_n(&exchange_.head.signal_caught, __ATOMIC_RELAXED) != 0;
    }
    void hold_signal(const siginfo_t& info);
    nagi_signal& held_signal() { return caught_; }
    void release_signal() { __atomic_store_n(&exchange_.head.signal_caught, 0, __ATOMIC_RELAXED); }

    // A utility thread's is offered each signal first, and says whether it has taken it.
    using Interceptor = bool (*)(const siginfo_t& info, ucontext_t& context);
    Interceptor interceptor() const { return interceptor_; }
    void use_interceptor(Interceptor interceptor) { interceptor_ = interceptor; }

    // Whoever recalls a utility thread writes it, maybe after the shadow has gone.
    std::atomic<uint32_t>& whereabouts() { return whereabouts_; }

    // What a parent leaves for its child.
    struct Birth {
        uint64_t clone_flags, gate;
        uint32_t slot;
        int supervisor;
        bool has_signal_stack; // It is the parent's.
        Process process;
    };
    Birth& birth() { return birth_; }

private:
    Shadow(uint32_t slot, Process& process);
    void wait_for_request(nagi_gate_operation operation);

    nagi_exchange exchange_{}; // The gate finds it at the start of the page.
    Process* process_;
    uint64_t gate_offset_ = 0;
    nagi_signal caught_{};
    Birth birth_{};
    Interceptor interceptor_ = nullptr;
    std::atomic<uint32_t> whereabouts_ = 0;
};

// The program's pointers mean the same here, but may be bad. These return 0 or -EFAULT, and never fault.
long copy_from_program(void* to, uint64_t from, size_t size);
long copy_to_program(uint64_t to, const void* from, size_t size);

// Returns the length without the final zero, -EFAULT or -ENAMETOOLONG.
long copy_string_from_program(std::span<char> to, uint64_t from);

} // namespace nagi

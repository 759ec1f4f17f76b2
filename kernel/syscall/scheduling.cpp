#include <asm/unistd.h>
#include <linux/membarrier.h>

#include "kernel/process/lookup.h"
#include "kernel/process/wait.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

void barrier_in(AddressSpace& space) { space.tlb().flush({}); }

// Only the driver can follow a thread of another process through an exec, and knows its namespace.
template <class Visit> bool with_sibling(Thread& self, int tid, Visit visit)
{
    bool found = false;
    with_thread_of_job(self, tid, [&](Thread& thread) {
        found = &thread == &self || (thread.tid() == tid && self.has_sibling(thread));
        if (found)
            visit(thread);
    });
    return found;
}

// A program that binds all its threads to some of its cores does not mean to fail for a utility thread.
Result<long> move_on_linux(Thread& self, const CpuSet& wanted)
{
    const Result<long> moved = forward(self);
    return moved.error() == Errno::Invalid && (wanted & self.job().cores).count() != 0 ? 0 : moved;
}

} // namespace

Result<long> sys_sched_yield(Thread& self)
{
    Core& core = Core::current();
    if (core.is_crowded() && !(self.job().flags & NAGI_JOB_NO_YIELD)) [[unlikely]]
        core.yield(self);
    return 0;
}

Result<long> sys_getcpu(Thread&, UserPtr<unsigned> cpu, UserPtr<unsigned> node)
{
    const nagi_core_record& record = Core::current().record();
    TRY(cpu.write_if_given(record.cpu));
    TRY(node.write_if_given(record.node));
    return 0;
}

Result<long> sys_sched_setaffinity(Thread& self, int tid, uint32_t size, UserPtr<const uint8_t> mask)
{
    nagi_cpu_mask wanted{};
    TRY(mask.read_bytes(&wanted, std::min<size_t>(size, sizeof wanted)));
    Result<long> outcome = 0;
    bool is_utility = false;
    if (with_sibling(self, tid, [&](Thread& thread) {
            is_utility = thread.utility.is_wanted;
            if (const auto moved = is_utility ? Result<void>() : thread.allow_cpus(CpuSet(wanted)); !moved)
                outcome = moved.error();
        }))
        return is_utility ? move_on_linux(self, CpuSet(wanted)) : outcome;

    // Linux checks the permission before it finds that the set is empty.
    const auto id = static_cast<uint64_t>(tid);
    if (const auto verdict = self.perform(__NR_sched_setaffinity, {id}); verdict.error() != Errno::Invalid)
        return verdict;
    outcome = self.set_affinity_of(tid, wanted);
    return outcome.error() == Errno::NoProcess ? forward(self) : outcome;
}

Result<long> sys_sched_getaffinity(Thread& self, int tid, uint32_t size, UserPtr<uint8_t> mask)
{
    nagi_cpu_mask allowed;
    bool is_utility = false;
    const bool is_sibling = with_sibling(self, tid, [&](Thread& thread) {
        allowed = thread.allowed_cpus().mask();
        is_utility = thread.utility.is_wanted;
    });
    if (is_utility)
        return forward(self);
    if (!is_sibling) {
        auto asked = self.affinity_of(tid);
        if (!asked)
            return forward(self);
        allowed = asked.take();
    }
    const size_t needed = CpuSet::words_in_use * sizeof(uint64_t);
    if (size < needed || size % sizeof(uint64_t) != 0)
        return Errno::Invalid;
    TRY(mask.write_bytes(&allowed, needed));
    return needed;
}

Result<long> sys_rseq(Thread& self, UserAddr area, uint32_t size, int flags, uint32_t signature)
{
    constexpr int unregister = 1;
    if (flags & ~unregister)
        return Errno::Invalid;
    TRY((flags == unregister ? unregister_rseq : register_rseq)(self, {area, size, signature}));
    return 0;
}

// Linux judges the command and reaches its own CPUs. A flush of nothing is a barrier on ours.
Result<long> sys_membarrier(Thread& self, int command, uint32_t flags)
{
    constexpr int for_own_threads = MEMBARRIER_CMD_PRIVATE_EXPEDITED |
                                    MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE |
                                    MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ;
    constexpr int registrations = MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED | for_own_threads << 1;
    Program& program = self.program();
    const bool is_local = flags == 0 && std::has_single_bit(static_cast<unsigned>(command)) &&
                          (command & for_own_threads) && (program.barrier_registrations & command << 1) &&
                          !program.has_utility_threads();
    const long result = is_local ? 0 : TRY(forward(self));
    program.barrier_registrations |= command & registrations;
    if (command == MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ) {
        program.for_each_thread([](Thread& thread) {
            thread.rseq.was_interrupted = true;
            thread.request_work();
        });
    }
    if (command & for_own_threads) {
        barrier_in(program);
    } else if (command == MEMBARRIER_CMD_GLOBAL || command == MEMBARRIER_CMD_GLOBAL_EXPEDITED) {
        AddressSpace::for_each([&](AddressSpace& other) {
            if ((Program::of(other).barrier_registrations & MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED) ||
                other.job().index == program.job().index)
                barrier_in(other);
        });
    }
    return result;
}

Result<long> sys_nanosleep(Thread& self, UserPtr<const timespec> span, UserPtr<timespec> left)
{
    return sys_clock_nanosleep(self, CLOCK_MONOTONIC, 0, span, left);
}

Result<long> sys_clock_nanosleep(Thread& self, clockid_t id, uint32_t flags, UserPtr<const timespec> time,
                                 UserPtr<timespec> left)
{
    if (!clock::is_published(id))
        return forward(self);
    const bool is_absolute = (flags & TIMER_ABSTIME) != 0;
    const timespec wanted = TRY(time.read());
    const Deadline deadline = TRY(is_absolute ? deadline_at(self, id, wanted) : Deadline::after(id, wanted));
    const Errno outcome = wait_until(self, deadline, [] { return false; }).error();
    if (outcome == Errno::TimedOut)
        return 0;
    if (outcome == Errno::Interrupted && !is_absolute) {
        const Nanoseconds rest = std::max<Nanoseconds>(deadline.remaining(), 0);
        TRY(left.write_if_given({rest / second, rest % second}));
    }
    return outcome;
}

} // namespace nagi

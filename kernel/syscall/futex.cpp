#include <linux/futex.h>

#include "kernel/process/futex_wait.h"
#include "kernel/process/lookup.h"
#include "kernel/process/wait.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

using futexes::requeue, futexes::wake;

// Applies the operation of a FUTEX_WAKE_OP, and returns the outcome of its comparison.
Result<bool> operate(UserAddr word, uint32_t encoded)
{
    const uint32_t operation = encoded >> 28 & 7, comparison = encoded >> 24 & 15;
    const int plain = static_cast<int32_t>(encoded << 8) >> 20,
              bound = static_cast<int32_t>(encoded << 20) >> 20;
    const uint32_t operand = encoded >> 28 & FUTEX_OP_OPARG_SHIFT ? 1U << (plain & 31) : plain;
    if (operation > FUTEX_OP_XOR)
        return Errno::NoSys;
    uint32_t old = 0;
    for (uint32_t expected = ~old; old != expected;) {
        expected = old;
        const std::array results{operand, old + operand, old | operand, old & ~operand, old ^ operand};
        if (!arch::compare_exchange_user(word, &old, results[operation]))
            return Errno::Fault;
    }
    const int was = old;
    const std::array outcomes{was == bound, was != bound,  (was < bound),
                              was <= bound, (was > bound), was >= bound};
    return comparison < outcomes.size() ? Result<bool>(outcomes[comparison]) : Errno::NoSys;
}

Result<Deadline> read_deadline(const Thread& self, uint32_t operation, UserPtr<const timespec> timeout)
{
    if (!timeout)
        return Deadline{};
    if ((operation & FUTEX_CMD_MASK) == FUTEX_WAIT)
        return Deadline::after(CLOCK_MONOTONIC, TRY(timeout.read()));
    return deadline_at(self, operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                       TRY(timeout.read()));
}

// Linux is about to make a locked operation on the word, which must not lie on a card.
Result<void> require_linux_memory(Thread& self, UserAddr word, nagi_obstacle obstacle, Errno refusal)
{
    if (!TRY(Futex::at(self.space(), word, false)).in_linux) {
        self.explain(obstacle, word);
        return refusal;
    }
    self.expect_shared_locks();
    return {};
}

// For an operation that Linux is to make. The C library takes NoSys to mean that no lock can inherit
// priority.
[[gnu::noinline]] Result<void> check_for_card(Thread& self, int command, UserAddr word, UserAddr second_word)
{
    switch (command) {
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
    case FUTEX_TRYLOCK_PI:
    case FUTEX_UNLOCK_PI:
        return require_linux_memory(self, word, NAGI_OBSTACLE_PRIORITY_FUTEX, Errno::NoSys);
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_CMP_REQUEUE_PI:
        return require_linux_memory(self, second_word, NAGI_OBSTACLE_PRIORITY_FUTEX, Errno::NoSys);
    case FUTEX_WAKE_OP:
        return require_linux_memory(self, second_word, NAGI_OBSTACLE_FUTEX_OPERATION, Errno::Invalid);
    default:
        return {};
    }
}

// Linux knows the owners' shadows, and so does these. In the window it takes only private operations.
Result<long> inherit_priority(Thread& self, Futex futex)
{
    Arguments arguments = self.registers().arguments();
    if ((arguments[1] & FUTEX_CMD_MASK) == FUTEX_CMP_REQUEUE_PI &&
        self.program().futexes.has_waiter(futex.key()))
        return Errno::Invalid;
    arguments[1] |= FUTEX_PRIVATE_FLAG;
    return forward_with(self, arguments);
}

} // namespace

Result<long> sys_futex(Thread& self, UserAddr word, uint32_t operation, uint32_t value,
                       uint64_t timeout_or_count, UserAddr second_word, uint32_t third_value)
{
    const int command = operation & FUTEX_CMD_MASK, count = timeout_or_count;
    if ((operation & FUTEX_CLOCK_REALTIME) && command != FUTEX_WAIT_BITSET &&
        command != FUTEX_WAIT_REQUEUE_PI && command != FUTEX_LOCK_PI2)
        return Errno::NoSys;
    if (command < 0 || command == FUTEX_FD || command > FUTEX_LOCK_PI2)
        return Errno::NoSys;
    const Futex futex = TRY(Futex::at(self.space(), word, operation & FUTEX_PRIVATE_FLAG));
    if (futex.in_linux) {
        if (is_on_card()) [[unlikely]]
            TRY(check_for_card(self, command, word, second_word));
        return forward(self);
    }
    const auto second = [&] { return Futex::at(self.space(), second_word, futex.is_private); };
    const uint32_t bits =
        command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE_BITSET ? third_value : futexes::any_bit;
    if (bits == 0)
        return Errno::Invalid;

    switch (command) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET: {
        const UserPtr<const timespec> timeout(UserAddr{timeout_or_count});
        const auto waited =
            futexes::wait(self, {futex, value}, bits, TRY(read_deadline(self, operation, timeout)));
        // With a timeout, however long, this call never restarts after a handler.
        return timeout && waited.error() == Errno::Restart ? Errno::Interrupted : waited;
    }
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        return wake(self, futex, value, bits);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE: {
        const Futex target = TRY(second());
        if (target.in_linux)
            return Errno::Invalid;
        return requeue(self, futex, target, value, count,
                       command == FUTEX_REQUEUE ? std::nullopt : std::optional(third_value));
    }
    case FUTEX_WAKE_OP: {
        const Futex target = TRY(second());
        if (target.in_linux)
            return Errno::Invalid;
        const bool wakes_both = TRY(operate(second_word, third_value));
        return wake(self, futex, value) + (wakes_both ? wake(self, target, count) : 0);
    }
    default:
        if (is_on_card()) [[unlikely]]
            TRY(check_for_card(self, command, word, second_word));
        return inherit_priority(self, futex);
    }
}

Result<long> sys_set_robust_list(Thread& self, UserAddr head, size_t size)
{
    if (size != sizeof(robust_list_head))
        return Errno::Invalid;
    self.set_robust_list(head);
    return 0;
}

Result<long> sys_get_robust_list(Thread& self, int tid, UserPtr<uint64_t> head, UserPtr<size_t> size)
{
    std::optional<uint64_t> list;
    with_thread_of_job(self, tid, [&](const Thread& thread) {
        if (&thread.space() == &self.space())
            list = raw(thread.robust_list());
    });
    if (!list)
        return forward(self);
    TRY(size.write(sizeof(robust_list_head)));
    TRY(head.write(*list));
    return 0;
}

} // namespace nagi

// The futex call itself.
#include "test/guest/behaviour/support.h"

#include <climits>
#include <linux/futex.h>

namespace {

// `extra` is a time limit or a second count, as the operation has it.
template <class Extra = long>
long futex(void* word, int operation, int value, Extra extra = 0, void* other = nullptr, int third = 0)
{
    return syscall(SYS_futex, word, operation, value, extra, other, third);
}

// Moving a futex's waiters to the same futex counts them.
void await_waiters(void* word, int count, int flags = FUTEX_PRIVATE_FLAG)
{
    AWAIT(OK(futex(word, FUTEX_REQUEUE | flags, 0, INT_MAX, word)) == count);
}

pthread_t start_waiter(int* word, int flags = FUTEX_PRIVATE_FLAG, int bits = FUTEX_BITSET_MATCH_ANY)
{
    return start([=] { OK(futex(word, FUTEX_WAIT_BITSET | flags, *word, nullptr, nullptr, bits)); });
}

void pass_token(Counter* token, int side, int passes, int flags)
{
    for (int pass = side; pass < passes; pass += 2) {
        while (*token != pass)
            futex(token, FUTEX_WAIT | flags, pass - 1);
        *token = pass + 1;
        OK(futex(token, FUTEX_WAKE | flags, 1));
    }
}

void pass_token_between_threads(int cpu_step)
{
    Counter token = 0;
    const int passes = rounds() * (rounds() < 1000 ? 40 : 1000);
    in_threads(2, [&](int side) {
        pin(cpu_at(side * cpu_step));
        pass_token(&token, side, passes, FUTEX_PRIVATE_FLAG);
    });
    EQ(token, passes);
}

} // namespace

CASE(wait_checks_its_arguments)
{
    int word = 1;
    FAILS(futex(&word, FUTEX_WAIT_PRIVATE, 0), EAGAIN);
    FAILS(futex(reinterpret_cast<char*>(&word) + 1, FUTEX_WAIT_PRIVATE, 0), EINVAL);
    FAILS(futex(map(page, PROT_NONE), FUTEX_WAIT_PRIVATE, 0), EFAULT);
    FAILS(futex(&word, FUTEX_WAIT_PRIVATE, 1, 8L), EFAULT);
    const timespec overfull = {0, second};
    FAILS(futex(&word, FUTEX_WAIT_PRIVATE, 1, &overfull), EINVAL);
    FAILS(futex(&word, FUTEX_WAIT_BITSET_PRIVATE, 1, nullptr, nullptr, 0), EINVAL);
    FAILS(futex(&word, 99, 1), ENOSYS);
    EQ(futex(&word, FUTEX_WAKE_PRIVATE, 1), 0);
}

CASE(waits_time_out)
{
    constexpr long span = 20 * millisecond;
    int word = 0;
    const long began = now();
    const timespec relative = as_timespec(span);
    FAILS(futex(&word, FUTEX_WAIT_PRIVATE, 0, &relative), ETIMEDOUT);
    AT_LEAST(now() - began, span);
    for (clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME}) {
        const int operation =
            FUTEX_WAIT_BITSET_PRIVATE | (clock == CLOCK_REALTIME ? FUTEX_CLOCK_REALTIME : 0);
        const long end = now(clock) + span;
        for (const timespec deadline : {as_timespec(end), as_timespec(1)})
            FAILS(futex(&word, operation, 0, &deadline, nullptr, FUTEX_BITSET_MATCH_ANY), ETIMEDOUT);
        AT_LEAST(now(clock), end);
    }
}

CASE(a_huge_time_limit_does_not_wrap)
{
    int word = 0;
    const timespec ages = {LONG_MAX, 0};
    const pthread_t waiter = start([&] { OK(futex(&word, FUTEX_WAIT_PRIVATE, 0, &ages)); });
    await_waiters(&word, 1);
    EQ(futex(&word, FUTEX_WAKE_PRIVATE, 1), 1);
    join(waiter);
}

CASE(wake_takes_as_many_as_asked)
{
    int word = 0;
    const pthread_t waiters[] = {start_waiter(&word), start_waiter(&word), start_waiter(&word)};
    await_waiters(&word, 3);
    EQ(futex(&word, FUTEX_WAKE_PRIVATE, 2), 2);
    EQ(futex(&word, FUTEX_WAKE_PRIVATE, INT_MAX), 1);
    for (pthread_t waiter : waiters)
        join(waiter);
}

CASE(bitsets_choose_the_waiter)
{
    int word = 0;
    const pthread_t low = start_waiter(&word, FUTEX_PRIVATE_FLAG, 1);
    const pthread_t high = start_waiter(&word, FUTEX_PRIVATE_FLAG, 2);
    await_waiters(&word, 2);
    EQ(futex(&word, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, nullptr, nullptr, 4), 0);
    EQ(futex(&word, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, nullptr, nullptr, 6), 1);
    join(high);
    EQ(futex(&word, FUTEX_WAKE_PRIVATE, INT_MAX), 1);
    join(low);
}

CASE(requeue_moves_waiters)
{
    int from = 0;
    int to = 0;
    const pthread_t waiters[] = {start_waiter(&from), start_waiter(&from), start_waiter(&from)};
    await_waiters(&from, 3);
    FAILS(futex(&from, FUTEX_CMP_REQUEUE_PRIVATE, 1, 1L, &to, 99), EAGAIN);
    FAILS(futex(&from, FUTEX_CMP_REQUEUE_PRIVATE, 1, -1L, &to, 0), EINVAL);
    EQ(futex(&from, FUTEX_CMP_REQUEUE_PRIVATE, 1, 1L, &to, 0), 2);
    EQ(futex(&to, FUTEX_WAKE_PRIVATE, INT_MAX), 1);
    EQ(futex(&from, FUTEX_WAKE_PRIVATE, INT_MAX), 1);
    for (pthread_t waiter : waiters)
        join(waiter);
}

CASE(wake_op_changes_compares_and_wakes)
{
    int first = 0;
    int other = 5;
    const pthread_t waiter = start_waiter(&other);
    await_waiters(&other, 1);
    const auto wake_op = [&](int code) { return futex(&first, FUTEX_WAKE_OP_PRIVATE, 1, 1L, &other, code); };
    EQ(wake_op(FUTEX_OP(FUTEX_OP_ADD, -2, FUTEX_OP_CMP_LT, 5)), 0);
    EQ(other, 3);
    EQ(wake_op(FUTEX_OP((FUTEX_OP_OR | FUTEX_OP_OPARG_SHIFT), 4, FUTEX_OP_CMP_EQ, 3)), 1);
    EQ(other, 19);
    join(waiter);
    FAILS(futex(&first, FUTEX_WAKE_OP_PRIVATE, 1, 1L, map(page, PROT_READ), 0), EFAULT);
}

CASE(token_passes_on_one_core) { pass_token_between_threads(0); }

CASE(token_passes_between_two_cores) { pass_token_between_threads(1); }

CASE(token_passes_between_processes)
{
    auto* token = shared<Counter>();
    const pid_t child = spawn([&] { pass_token(token, 1, 20 * rounds(), 0); });
    pass_token(token, 0, 20 * rounds(), 0);
    EXITS(child, 0);
    EQ(*token, 20 * rounds());
}

CASE(unflagged_futex_on_private_memory_stays_in_its_process)
{
    static int in_data = 1;
    int on_stack = 1;
    for (int* word : {&in_data, &on_stack}) {
        const pthread_t waiter = start_waiter(word, 0);
        await_waiters(word, 1, 0);
        EXITS(spawn([&] { EQ(futex(word, FUTEX_WAKE, 1), 0); }), 0);
        *word = 2;
        EQ(futex(word, FUTEX_WAKE, 1), 1);
        join(waiter);
    }
}

CASE(two_mappings_of_a_file_are_one_futex)
{
    const int file = make_file("data", page, 0);
    int* first = reinterpret_cast<int*>(map(page, read_write, MAP_SHARED, file));
    char* other = map(page, PROT_READ, MAP_SHARED, file);
    const pthread_t waiter = start_waiter(first, 0);
    AWAIT(OK(futex(other, FUTEX_WAKE, 1)) == 1);
    join(waiter);
}

CASE(priority_inheriting_futex_names_its_owner)
{
    Counter word = 0;
    FAILS(futex(&word, FUTEX_UNLOCK_PI_PRIVATE, 0), EPERM);
    OK(futex(&word, FUTEX_LOCK_PI_PRIVATE, 0));
    EQ(word, gettid());
    FAILS(futex(&word, FUTEX_LOCK_PI_PRIVATE, 0), EDEADLK);
    in_threads(1, [&](int) {
        FAILS(futex(&word, FUTEX_TRYLOCK_PI_PRIVATE, 0), EAGAIN);
        FAILS(futex(&word, FUTEX_UNLOCK_PI_PRIVATE, 0), EPERM);
    });
    OK(futex(&word, FUTEX_UNLOCK_PI_PRIVATE, 0));
    EQ(word, 0);

    word = gettid();
    const pthread_t heir = start([&] {
        OK(futex(&word, FUTEX_LOCK_PI_PRIVATE, 0));
        EQ(word & FUTEX_TID_MASK, gettid());
    });
    AWAIT(word & FUTEX_WAITERS);
    OK(futex(&word, FUTEX_UNLOCK_PI_PRIVATE, 0));
    join(heir);
    word = FUTEX_TID_MASK;
    FAILS(futex(&word, FUTEX_LOCK_PI_PRIVATE, 0), ESRCH);
}

CASE(robust_list_is_given_back)
{
    robust_list_head head = {{&head.list}};
    FAILS(syscall(SYS_set_robust_list, &head, 1), EINVAL);
    OK(syscall(SYS_set_robust_list, &head, sizeof head));
    void* got = nullptr;
    size_t size = 0;
    OK(syscall(SYS_get_robust_list, 0, &got, &size));
    EQ(got, &head);
    EQ(size, sizeof head);
}

CASE(a_circular_robust_list_does_not_hold_up_exit)
{
    const pid_t child = spawn([] {
        static robust_list circle[2] = {{circle}};
        static robust_list_head head = {{circle}, sizeof(robust_list)};
        OK(syscall(SYS_set_robust_list, &head, sizeof head));
    });
    EXITS(child, 0);
}

CASE(a_shared_operation_needs_a_page_that_could_change)
{
    const auto wake_at = [](void* word) { return syscall(SYS_futex, word, FUTEX_WAKE, 1); };
    const int file = make_file("data", page, 0);
    FAILS(wake_at(map(page, PROT_READ)), EFAULT);
    FAILS(wake_at(map(2 * page, read_write, MAP_PRIVATE, file) + page), EFAULT);
    EQ(wake_at(map(page, PROT_READ, MAP_PRIVATE, file)), 0);
}

// A thread and its shadow: calls, and what must pass before a call is made.
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>

#include "test/machine/programs.h"

namespace sim {
namespace {

void install_filter(uint32_t number, uint32_t action, uint32_t flags = 0)
{
    linux_kernel.answers[__NR_seccomp] = -EFAULT;
    const uint64_t steps = pushed(std::to_array<sock_filter>(
        {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
         BPF_STMT(BPF_RET | BPF_K, action), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}));
    EQ(call(__NR_seccomp, SECCOMP_SET_MODE_FILTER, flags, pushed(std::array<uint64_t, 2>{4, steps})), 0);
}

long requests_of(nagi_operation operation)
{
    return std::ranges::count(linux_kernel.requests, operation, &nagi_request::operation);
}

} // namespace

SCENARIO(every_call_is_answered, 200)
{
    run([] {
        in_threads(1 + below(4), [](unsigned) {
            for (int turn = 0; turn < 10; turn++, compute(below(microsecond << below(8))))
                EQ(call(__NR_getppid), 0);
        });
    });
}

SCENARIO(a_stack_that_overflows_is_handled_on_another, 1)
{
    run([] {
        const uint64_t top = raw(registers().stack), other = map(4 * page_size);
        store(top - 3 * mebibyte, 7);
        EQ(call(__NR_sigaltstack, pushed(std::array<uint64_t, 3>{other, 0, 4 * page_size}), 0), 0);
        handle(
            SIGSEGV, [&] { CHECK(Range::at(UserAddr{other}, 4 * page_size).contains(registers().stack)); },
            SA_ONSTACK);
        EQ(try_store(top - 9 * mebibyte, 7), -SIGSEGV);

        // With no room for its frame, a signal is fatal.
        expect_status(fork([] {
                          handle(SIGSEGV, [] { fail("the handler runs"); });
                          registers().stack = UserAddr{page_size};
                          try_load(0);
                      }),
                      128 + SIGSEGV);
        CHECK(requests_of(NAGI_DUMP_CORE) >= 2);
    });
}

SCENARIO(large_vectors_must_be_asked_for, 1)
{
    run([] {
        const nagi::arch::Exception first_use{nagi::arch::Exception::LargeVectors, {SIGILL, ILL_ILLOPC}};
        EQ(trap({}), 0);
        EQ(trap({nagi::arch::Exception::Signal, {SIGBUS, BUS_ADRALN}}), SIGBUS);
        EQ(trap(first_use), SIGILL);
        EQ(call(__NR_sigaltstack, pushed(std::array<uint64_t, 3>{map(page_size), 0, 4 << 10}), 0), 0);
        EQ(call(__NR_arch_prctl), -ENOSPC);
        EQ(call(__NR_sigaltstack, pushed(std::array<uint64_t, 3>{0, SS_DISABLE, 0}), 0), 0);
        join(start([] { EQ(call(__NR_arch_prctl), 0); }));
        EQ(trap(first_use), 0);
        CHECK(this_core().context->uses_large_vectors);
    });
}

SCENARIO(a_filter_binds_all_threads_and_outlasts_exec, 30)
{
    run([] {
        bool is_installed = false;
        const auto await_filter = [&] {
            while (!is_installed)
                nap(50 * microsecond);
            EQ(call(__NR_getppid), -EPERM);
        };
        const Thread parent = start([&] { join(start(await_filter)); });
        install_filter(__NR_getppid, SECCOMP_RET_ERRNO | EPERM, SECCOMP_FILTER_FLAG_TSYNC);
        is_installed = true;
        join(parent);
        execute([] { EQ(call(__NR_getppid), -EPERM); });
    });
}

SCENARIO(a_filter_traps_or_kills, 1)
{
    run([] {
        int trapped = 0;
        handle(SIGSYS, [&] { trapped++; });
        install_filter(__NR_getppid, SECCOMP_RET_TRAP);
        install_filter(__NR_sched_yield, SECCOMP_RET_KILL_THREAD);
        install_filter(__NR_brk, SECCOMP_RET_USER_NOTIF);
        call(__NR_getppid);
        EQ(trapped, 1);
        EQ(call(__NR_brk, 0), -ENOSYS);
        join(start([] {
            call(__NR_sched_yield);
            fail("the thread lives on");
        }));
        expect_status(fork([] { call(__NR_sched_yield); }), 128 + SIGSYS);
    });
    EQ(await(launch({},
                    [] {
                        EQ(call(__NR_prctl, PR_SET_SECCOMP, SECCOMP_MODE_STRICT), 0);
                        EQ(call(__NR_write, 1, pushed(7L), 8), 8);
                        EQ(call(__NR_read, 0, pushed(0L), 8), 8);
                        call(__NR_getppid);
                    })),
       128 + SIGKILL);
}

SCENARIO(a_selector_sends_calls_to_a_handler, 1)
{
    run([] {
        const uint64_t selector = pushed(long{SYSCALL_DISPATCH_FILTER_ALLOW});
        handle(SIGSYS, [&] { store(selector, SYSCALL_DISPATCH_FILTER_ALLOW); });
        EQ(call(__NR_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, selector), 0);
        EQ(call(__NR_getppid), 0);
        store(selector, SYSCALL_DISPATCH_FILTER_BLOCK);
        EQ(call(__NR_getppid), __NR_getppid);
        EQ(linux_kernel.calls[__NR_getppid], 1);
        EQ(call(__NR_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF), 0);
    });
}

SCENARIO(a_traced_job_shows_each_call, 1)
{
    run({.flags = NAGI_JOB_TRACE}, [] {
        const uint64_t word = pushed(0L);
        linux_kernel.requests.clear();
        EQ(call(__NR_set_tid_address, word), call(__NR_gettid));
        EQ(call(__NR_setuid, 0), 0);
        EQ(call(NAGI_SYS_ON_LWK), 0);
        EQ(call(NAGI_SYS_ON_CARD), -ENOSYS);
        EQ(call(900), -ENOSYS);
        EQ(requests_of(NAGI_TRACE), 6);
    });
    EQ(requests_of(NAGI_TRACE), 7);
}

SCENARIO(clone3_checks_its_arguments, 1)
{
    run([] {
        struct {
            clone_args known{};
            uint64_t newer = 0;
        } arguments;
        const uint64_t id = pushed(0L);
        arguments.known.flags = CLONE_CHILD_SETTID | CLONE_SETTLS;
        arguments.known.child_tid = arguments.known.tls = id;
        registers().code = UserAddr{as_code([&] { EQ(load(id), call(__NR_gettid)); })};
        expect_status(static_cast<int>(call(__NR_clone3, pushed(arguments), sizeof arguments)), 0);
        arguments.newer = 1;
        EQ(call(__NR_clone3, pushed(arguments), sizeof arguments), -E2BIG);
        EQ(call(__NR_clone3, pushed(arguments), 8), -EINVAL);
    });
}

SCENARIO(a_panic_is_logged, 1)
{
    on_panic = [] {
        CHECK(kernel_log().ends_with("[  3]: panic: the administrator asked for it\n"));
        pass();
    };
    give_order(1, {NAGI_INJECT_PANIC});
    fail("the LWK goes on");
}

} // namespace sim

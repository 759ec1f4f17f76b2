// What one process sets in another, and what it reads of it.
#include "test/guest/behaviour/support.h"

#include <linux/futex.h>

CASE(limits_that_a_parent_sets_bind_a_child)
{
    const Pipe order;
    const pid_t child = spawn([&] {
        order.receive();
        FAILS(mmap(nullptr, 4 * GiB, PROT_NONE, anonymous, -1, 0), ENOMEM);
        OK(mmap(nullptr, GiB, PROT_NONE, anonymous, -1, 0));
        CONTAINS(after(read_file("/proc/self/limits"), "Max address space"), "2147483648");
    });
    const rlimit limit{2 * GiB, 2 * GiB};
    OK(prlimit(child, RLIMIT_AS, &limit, nullptr));
    order.send();
    EXITS(child, 0);
}

CASE(a_limit_binds_all_threads_of_a_process_and_no_other_in_its_memory)
{
    static Counter stage;
    const auto borrower = [](void*) {
        const rlimit limit{MiB, RLIM_INFINITY};
        syscall(SYS_setrlimit, RLIMIT_AS, &limit);
        for (stage = 1; stage == 1;)
            syscall(SYS_sched_yield);
        return syscall(SYS_mmap, nullptr, GiB, PROT_NONE, anonymous, -1, 0) == -1 ? 0 : 1;
    };
    const pid_t child = OK(clone(borrower, map(MiB) + MiB, CLONE_VM | SIGCHLD, nullptr));
    while (stage != 1)
        sched_yield();
    OK(mmap(nullptr, GiB, PROT_NONE, anonymous, -1, 0));
    stage = 2;
    EXITS(child, 0);

    in_threads(2, [](int index) {
        if (index == 0) {
            while (stage != 3)
                sched_yield();
            set_limit(RLIMIT_AS, 4 * GiB);
            stage = 4;
            return;
        }
        for (stage = 3; stage != 4;)
            sched_yield();
        FAILS(mmap(nullptr, 4 * GiB, PROT_NONE, anonymous, -1, 0), ENOMEM);
    });
}

CASE(a_cpu_limit_that_a_parent_sets_stops_a_computing_child)
{
    set_limit(RLIMIT_CORE, 0);
    const pid_t child = spawn(spin);
    nap(50 * millisecond);
    const rlimit limit{1, 5};
    OK(prlimit(child, RLIMIT_CPU, &limit, nullptr));
    DIES(child, SIGXCPU);
}

ROLE(report_and_wait)
{
    EQ(write(atoi(args[0]), "", 1), 1);
    idle();
}

CASE(a_mask_that_is_set_during_exec_holds)
{
    for (int round = 0; round < 2 * rounds(); round++) {
        const Pipe started;
        const pid_t child = spawn([&] { exec_role("report_and_wait", text("%d", started.writer)); });
        nap(round % 12 * 4 * millisecond);
        pin(cpu_at(round), child);
        started.receive();
        const cpu_set_t cpus = allowed_cpus(child);
        CHECK(CPU_COUNT(&cpus) == 1 && CPU_ISSET(cpu_at(round), &cpus));
        OK(kill(child, SIGKILL));
        DIES(child, SIGKILL);
    }
}

CASE(the_tid_is_cleared_when_a_sharer_of_memory_executes_or_is_killed)
{
    for (const bool executes : {true, false}) {
        int word = 1;
        const auto run = [](void* flag) { return flag ? execl("/bin/true", "true", nullptr) : pause(); };
        const pid_t child = OK(clone(run, map(MiB) + MiB, CLONE_VM | CLONE_CHILD_CLEARTID | SIGCHLD,
                                     executes ? &word : nullptr, nullptr, nullptr, &word));
        if (!executes)
            leave_running([](pid_t victim) { nap(50 * millisecond), kill(victim, SIGKILL); }, child);
        while (word != 0)
            syscall(SYS_futex, &word, FUTEX_WAIT, 1, nullptr);
        check_end(HERE("the child"), child, executes ? 0 : SIGKILL);
    }
}

CASE(another_process_shows_only_the_handlers_that_it_has)
{
    const Pipe ready;
    const auto handlers_of = [](pid_t process) {
        return strtoul(after(read_file(text("/proc/%d/status", process)), "SigCgt:"), nullptr, 16) &
               INT32_MAX;
    };
    const pid_t child = spawn([&] {
        for (int number = 1; number < 32; number++)
            signal(number, SIG_DFL);
        count_signal(SIGUSR1);
        count_signal(SIGBUS);
        ready.send();
        idle();
    });
    ready.receive();
    EQ(handlers_of(child), 1 << (SIGUSR1 - 1) | 1 << (SIGBUS - 1));
}

CASE(calls_that_do_not_sleep_count_as_no_switch)
{
    const auto switches = [] {
        rusage usage;
        OK(getrusage(RUSAGE_THREAD, &usage));
        return usage.ru_nvcsw;
    };
    const long before = switches();
    for (int round = 0; round < 100; round++) {
        getppid();
        for (const long end = now() + millisecond; now() < end;) {
        }
    }
    WITHIN(switches() - before, 0, 25);
    for (int round = 0; round < 50; round++)
        nap(millisecond);
    WITHIN(switches() - before, 40, 90);
    WITHIN(number_in("/proc/thread-self/status", "voluntary_ctxt_switches:") - before, 40, 100);
}

CASE(only_the_programs_own_transfers_are_counted)
{
    const long before = number_in("/proc/self/io", "wchar:");
    read_file("/proc/self/status");
    read_file("/proc/self/maps");
    Pipe().send();
    EQ(number_in("/proc/self/io", "wchar:") - before, 1);
}

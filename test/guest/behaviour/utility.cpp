// A utility thread is a thread like any other, but for where it runs.
#include "test/guest/behaviour/utility.h"
#include "test/guest/this/traced.h"
#include "test/guest/this/vectors.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

ROLE(leave_with) { _exit(atoi(args[0])); }

CASE(it_keeps_off_its_creators_cpu)
{
    const int own = cpu_at(0);
    pin(own);
    Counter tid = 0, seen = 0;
    const pthread_t thread = start_utility([&] {
        const cpu_set_t cpus = allowed_cpus();
        CHECK(!CPU_ISSET(own, &cpus) && CPU_ISSET(sched_getcpu(), &cpus));
        pin(sched_getcpu());
        seen = sched_getcpu();
        tid = gettid();
        AWAIT(!tid);
    });
    AWAIT(tid);
    const cpu_set_t cpus = allowed_cpus(tid);
    CHECK(CPU_COUNT(&cpus) == 1 && CPU_ISSET(seen, &cpus));
    EQ(number_in(text("/proc/self/task/%d/status", tid.load()), "Cpus_allowed_list:"), seen);
    tid = 0;
    join(thread);
}

CASE(its_threads_are_like_it_unless_they_ask)
{
    const bool is_job = on_lwk();
    in_utility([&] {
        join(start([] { CHECK(!on_lwk()); }));
        uti_attr_t stays;
        EQ(uti_attr_init(&stays) | UTI_ATTR_PREFER_LWK(&stays), 0);
        pthread_t thread;
        const auto where = [](void* answer) { return on_lwk() ? answer : nullptr; };
        EQ(uti_pthread_create(&thread, nullptr, where, &stays, &stays), 0);
        EQ(join(thread) != nullptr, is_job);
    });
    join(start([&] { EQ(on_lwk(), is_job); }));
}

CASE(a_start_that_fails_leaves_the_next_thread_like_its_creator)
{
    const bool is_job = on_lwk();
    const auto fail_and_start = [](bool wanted_on_lwk) {
        pthread_attr_t too_large;
        pthread_t thread;
        EQ(pthread_attr_init(&too_large) | pthread_attr_setstacksize(&too_large, size_t{1} << 62), 0);
        EQ(uti_pthread_create(
               &thread, &too_large, [](void* nothing) { return nothing; }, nullptr, nullptr),
           EAGAIN);
        join(start([=] { EQ(on_lwk(), wanted_on_lwk); }));
    };
    fail_and_start(is_job);
    in_utility([&] { fail_and_start(false); });
}

CASE(it_has_its_own_storage_and_the_programs_heap)
{
    static thread_local int mine = 7;
    mine = 8;
    char* blocks[40];
    const auto size_of = [](int index) { return size_t{16} << index % 20; };
    in_utility([&] {
        EQ(mine++, 7);
        for (int index = 0; index < 40; index++)
            fill(blocks[index] = static_cast<char*>(malloc(size_of(index))), size_of(index), index);
        FAILS(close(-1), EBADF);
        EQ(mine, 8);
    });
    for (int index = 0; index < 40; index++) {
        HOLDS(blocks[index], size_of(index), index);
        free(blocks[index]);
    }
}

CASE(its_vectors_outlast_calls_of_both_kernels_and_signals)
{
    handle(SIGUSR1, [](int) { spoil_vectors(), caught[SIGUSR1]++; });
    for (const long call : {-1L, long{SYS_sched_yield}, long{SYS_brk}}) {
        Counter stop = 0;
        const pthread_t thread = start_utility([&] { hold_vectors(call + 2, stop, call); });
        for (int round = 0; round < 4 * rounds(); round++) {
            const int before = caught[SIGUSR1];
            EQ(pthread_kill(thread, SIGUSR1), 0);
            AWAIT(caught[SIGUSR1] != before);
        }
        stop = 1;
        join(thread);
    }
}

CASE(its_faults_are_told_exactly_and_it_sees_each_change_of_rights)
{
    char* const memory = map(3 * page);
    char* const past_the_end = map(page, PROT_READ, MAP_SHARED, make_file("empty", 0, 0));
    Counter step = 0;
    const pthread_t thread = start_utility([&] {
        touch(memory, 3 * page);
        step = 1;
        AWAIT(step == 2);
        EQ(read_fault(memory), SIGSEGV);
        CHECK(last_signal.si_code == SEGV_ACCERR && last_signal.si_addr == memory);
        EQ(read_fault(memory + page), 0);
        EQ(write_fault(memory + page), SIGSEGV);
        EQ(write_fault(memory + 2 * page), SIGSEGV);
        EQ(last_signal.si_code, SEGV_MAPERR);
        EQ(read_fault(past_the_end), SIGBUS);
        EQ(fault_of([](void*) { cpu::run_undefined_instruction(); }), SIGILL);
        CHECK(!on_lwk());
    });
    AWAIT(step == 1);
    OK(mprotect(memory, page, PROT_NONE) | mprotect(memory + page, page, PROT_READ) |
       munmap(memory + 2 * page, page));
    step = 2;
    join(thread);
}

CASE(it_runs_code_that_the_program_has_made)
{
    char* const code = map(page, read_write | PROT_EXEC);
    write_code(code, 42);
    in_utility([&] {
        EQ(reinterpret_cast<int (*)()>(code)(), 42);
        OK(mprotect(code, page, read_write));
        EQ(fault_of(reinterpret_cast<void (*)(void*)>(code)), SIGSEGV);
    });
}

CASE(a_fault_kills_although_all_signals_are_blocked)
{
    set_limit(RLIMIT_CORE, 0);
    DIES(spawn([] {
             in_utility([] {
                 block({SIGSYS, SIGILL, SIGBUS, SIGSEGV});
                 CHECK(!on_lwk());
                 *map(page, PROT_NONE) = 1;
             });
         }),
         SIGSEGV);
}

CASE(a_signal_waits_while_it_is_blocked)
{
    for (const int signal : {SIGUSR1, SIGSYS, SIGILL, SIGSEGV}) {
        count_signal(signal);
        in_utility([&] {
            block({signal});
            OK(raise(signal));
            sigset_t pending;
            OK(sigpending(&pending));
            CHECK(sigismember(&pending, signal) && is_blocked(signal) && caught[signal] == 0);
            unblock({signal});
            EQ(caught[signal], 1);
            CHECK(!on_lwk());
        });
    }
}

CASE(its_calls_restart_or_fail_as_the_action_says)
{
    for (const int flags : {0, SA_RESTART}) {
        count_signal(SIGUSR1, flags);
        const Pipe pipe;
        Counter ended = 0;
        const pthread_t thread = start_utility([&] {
            char byte;
            flags ? EQ(read(pipe.reader, &byte, 1), 1) : FAILS(read(pipe.reader, &byte, 1), EINTR);
            ended = 1;
        });
        for (caught[SIGUSR1] = 0; !ended && (!flags || caught[SIGUSR1] < 10); nap(millisecond))
            pthread_kill(thread, SIGUSR1);
        pipe.send();
        join(thread);
    }
}

CASE(its_polling_takes_no_signal_from_the_first_thread)
{
    static Counter handled_by;
    handle(SIGALRM, [](int) { handled_by = gettid(); });
    static Counter laps;
    (void)start_utility([] {
        for (;; laps++)
            sched_yield();
    });
    AWAIT(laps > 0); // Until then it may change its mask, and so look for signals.
    for (int round = 0; round < 6 * rounds(); round++) {
        handled_by = 0;
        ualarm(2000, 0);
        AWAIT(handled_by);
        EQ(handled_by, getpid());
    }
}

CASE(it_can_be_cancelled)
{
    const pthread_t thread = start_utility([] { idle(); });
    nap();
    EQ(pthread_cancel(thread), 0);
    EQ(join(thread), PTHREAD_CANCELED);
}

CASE(it_goes_on_when_the_program_ignores_every_signal)
{
    Counter laps = 0;
    (void)start_utility([&] {
        for (;; laps++)
            getppid();
    });
    AWAIT(laps > 0);
    for (const sighandler_t action : {SIG_IGN, SIG_DFL}) {
        for (const int signal : {SIGSYS, SIGILL, SIGSEGV, SIGBUS})
            ::signal(signal, action);
        const int before = laps;
        AWAIT(laps > before + 10);
    }
    _exit(0);
}

CASE(it_forks_spawns_executes_and_exits)
{
    const bool is_job = on_lwk();
    count_signal(SIGUSR1);
    in_utility([&] {
        EXITS(spawn([&] {
                  EQ(on_lwk(), is_job);
                  OK(kill(getpid(), SIGUSR1));
                  in_utility([] { _exit(2 + caught[SIGUSR1]); });
              }),
              3);
        const char* const words[] = {own_path, "--role", "leave_with", "4", nullptr};
        pid_t child;
        EQ(posix_spawn(&child, own_path, nullptr, nullptr, const_cast<char**>(words), environ), 0);
        EXITS(child, 4);
    });
    EXITS(spawn([] { in_utility([] { exec_role("leave_with", "5"); }); }), 5);
    EXITS(spawn([] {
              (void)start_utility([] { spin(); });
              exec_role("leave_with", "6");
          }),
          6);
}

// One counter is in a file's pages, and the other is not.
CASE(a_child_sees_one_moment_of_it)
{
    static Counter in_data = 1;
    Counter& on_heap = *reinterpret_cast<Counter*>(map(page));
    on_heap = 1;
    (void)start_utility([&] {
        for (;; in_data++)
            on_heap++;
    });
    for (int round = 0; round < 4 * rounds(); round++)
        EXITS(spawn([&] { WITHIN(on_heap - in_data, 0, 1); }), 0);
}

CASE(a_fork_interrupts_none_of_its_calls)
{
    Counter stop = 0;
    const pthread_t thread = start_utility([&] {
        for (const timespec span = as_timespec(50'000); !stop;)
            OK(nanosleep(&span, nullptr));
    });
    for (int round = 0; round < 4 * rounds(); round++)
        EXITS(spawn([] {}), 0);
    stop = 1;
    join(thread);
}

static int listen_for_sigill(int flags)
{
    sigset_t set;
    OK(sigemptyset(&set) | sigaddset(&set, SIGILL));
    block({SIGILL});
    return OK(signalfd(-1, &set, flags));
}

// To ignore SIGSYS recalls it, and keeps it on the LWK.
CASE(its_signalfd_hears_of_no_recall)
{
    Counter laps = 0;
    (void)start_utility([&] {
        signalfd_siginfo record;
        for (const int signals = listen_for_sigill(SFD_NONBLOCK);; laps++) {
            FAILS(read(signals, &record, sizeof record), EAGAIN);
            for (int turn = 0; turn < 2000; turn++)
                asm volatile("");
        }
    });
    for (int round = 0; round < 12 * rounds(); round++) {
        signal(SIGSYS, round % 2 ? SIG_IGN : SIG_DFL);
        const int before = laps;
        AWAIT(laps > before + 2);
    }
    _exit(0);
}

CASE(its_signalfd_hears_of_no_crash)
{
    set_limit(RLIMIT_CORE, 0);
    Counter& step = *shared<Counter>();
    for (int round = 0; round < rounds(); round++) {
        step = 0;
        DIES(spawn([&] {
                 (void)start_utility([&] {
                     const int signals = listen_for_sigill(0);
                     signalfd_siginfo record;
                     step = 1;
                     step += read(signals, &record, sizeof record) > 0;
                 });
                 AWAIT(step);
                 nap();
                 abort();
             }),
             SIGABRT);
        EQ(step, 1);
    }
}

CASE(it_reads_the_events_that_an_unmap_waits_for)
{
    const int watcher = OK(syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY | O_NONBLOCK));
    uffdio_api api{UFFD_API, UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP};
    OK(ioctl(watcher, UFFDIO_API, &api));
    char *const memory = map(4 * page), *const target = map(page);
    touch(memory, 4 * page);
    uffdio_register wish{{reinterpret_cast<uint64_t>(memory), 4 * page}, UFFDIO_REGISTER_MODE_MISSING};
    OK(ioctl(watcher, UFFDIO_REGISTER, &wish));
    const pthread_t thread = start_utility([&] {
        for (const int event : {UFFD_EVENT_UNMAP, UFFD_EVENT_REMOVE, UFFD_EVENT_REMAP, UFFD_EVENT_UNMAP}) {
            pollfd ready{watcher, POLLIN};
            uffd_msg message;
            EQ(ppoll(&ready, 1, nullptr, nullptr), 1);
            EQ(read(watcher, &message, sizeof message), sizeof message);
            EQ(message.event, event);
        }
    });
    OK(munmap(memory, page));
    OK(madvise(memory + page, page, MADV_DONTNEED));
    OK(mremap(memory + 2 * page, page, page, MREMAP_MAYMOVE | MREMAP_FIXED, target));
    join(thread);
}

CASE(its_time_counts_for_the_process)
{
    const long before = now(CLOCK_PROCESS_CPUTIME_ID);
    Counter burnt = 0;
    const pthread_t thread = start_utility([&] {
        burn(50 * millisecond);
        for (burnt = 1; burnt;)
            nap();
    });
    AWAIT(burnt);
    clockid_t clock;
    EQ(pthread_getcpuclockid(thread, &clock), 0);
    AT_LEAST(now(clock), 50 * millisecond);
    AT_LEAST(now(CLOCK_PROCESS_CPUTIME_ID) - before, 50 * millisecond);
    burnt = 0;
    join(thread);
}

CASE(its_process_can_be_killed_at_any_moment)
{
    for (int round = 0; round < 2 * rounds(); round++) {
        const pid_t child = spawn([] {
            (void)start_utility([] { spin(); });
            for (;;)
                in_utility([] { OK(munmap(map(page), page)); });
        });
        nap(random() % (100 * millisecond));
        OK(kill(child, SIGKILL));
        DIES(child, SIGKILL);
    }
}

CASE(a_filter_for_all_threads_binds_it)
{
    Counter is_filtered = 0;
    const pthread_t thread = start_utility([&] {
        while (!is_filtered)
            ;
        FAILS(syscall(SYS_gettid), EPERM);
        OK(syscall(SYS_getpid));
    });
    sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_gettid, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const sock_fprog filter{4, steps};
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    EQ(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter), 0);
    is_filtered = 1;
    join(thread);
}

CASE(a_tracer_that_comes_late_sees_only_its_calls)
{
    for (const long pause : {0L, millisecond}) {
        Counter& tid = *shared<Counter>();
        const pid_t child = spawn([&] {
            in_utility([&] {
                for (tid = gettid(); tid; pause ? nap(pause) : void())
                    syscall(SYS_getppid);
                AWAIT(!on_lwk());
            });
        });
        AWAIT(tid);
        const pid_t thread = tid;
        OK(ptrace(PTRACE_ATTACH, thread, 0, 0));
        int status = 0;
        for (int signal = 0; OK(waitpid(thread, &status, __WALL)) && (signal = WSTOPSIG(status)) != SIGSTOP;)
            OK(ptrace(PTRACE_CONT, thread, 0, signal));
        for (int results = 0; results < 5;) {
            OK(ptrace(PTRACE_SYSCALL, thread, 0, 0));
            OK(waitpid(thread, &status, __WALL));
            EQ(WSTOPSIG(status), SIGTRAP);
            cpu::Registers registers(thread);
            results += registers.call() == SYS_getppid && static_cast<pid_t>(registers.result()) == getpid();
        }
        OK(ptrace(PTRACE_DETACH, thread, 0, 0));
        tid = 0;
        EXITS(child, 0);
    }
}

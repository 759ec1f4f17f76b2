// What strace does with ptrace: the stops at system calls, and at the birth of a task or a program.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/auxv.h>

#include "test/guest/behaviour/tracer.h"

ROLE(traced_program) { _exit(7); }

CASE(each_call_stops_at_both_ends_and_no_other_does)
{
    const Tracee child = Tracee::of([] {
        kill(getpid(), SIGSTOP);
        syscall(SYS_getppid);
        syscall(SYS_getpid);
        syscall(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY);
        syscall(SYS_mmap, nullptr, page, PROT_READ, MAP_SHARED | MAP_ANON, -1, 0);
        syscall(SYS_close, -1);
        syscall(9999);
    });
    EQ(child.run(), SIGSTOP);
    EQ(child.begins(), SYS_getppid);
    EQ(child.ends(), getpid());
    EQ(child.begins(), SYS_getpid);
    EQ(child.ends(), child.id);
    EQ(child.begins(), SYS_openat);
    EQ(child.call().entry.args[2], O_RDONLY);
    AT_LEAST(child.ends(), 3);
    EQ(child.begins(), SYS_mmap);
    AT_LEAST(child.ends(), page);
    EQ(child.begins(), SYS_close);
    EQ(child.ends(), -EBADF);
    EQ(child.begins(), 9999);
    EQ(child.ends(), -ENOSYS);
    EQ(child.begins(), SYS_exit_group);
    child.finishes();
}

CASE(a_tracer_changes_skips_and_answers_calls)
{
    const Tracee child = Tracee::of([] {
        EQ(syscall(SYS_getppid), getpid());
        FAILS(mkdir("skipped", 0700), EDOM);
        EQ(mkdir("emulated", 0700), 5);
    });
    child.go_to_call(SYS_getppid);
    const auto change = [&](auto which, long value) {
        cpu::Registers registers = child.registers();
        (registers.*which)() = value;
        child.set(registers);
    };
    change(&cpu::Registers::call, SYS_getpid);
    child.ends();
    child.go_to_call(cpu::call_of_mkdir);
    const long at_first = static_cast<long>(child.registers().result());
    change(&cpu::Registers::call, -1);
    EQ(child.ends(), at_first);
    change(&cpu::Registers::result, -EDOM);
    EQ(child.run(PTRACE_SYSEMU), at_call);
    change(&cpu::Registers::result, 5);
    child.finishes();
    FAILS(access("skipped", F_OK), ENOENT);
    FAILS(access("emulated", F_OK), ENOENT);
}

CASE(a_filter_hands_calls_to_the_tracer)
{
    const Tracee child = Tracee::of(
        [] {
            sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 1, 0),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_dup3, 0, 1),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE | 5),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
            const sock_fprog filter{std::size(steps), steps};
            OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
            OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
            touch(map(1), 2 * MiB);
            FAILS(mmap(nullptr, page, read_write, anonymous, -1, 0), EDOM);
            EQ(dup3(2, 50, 0), 60);
            FAILS(dup3(2, 70, 0), EDOM);
            FAILS(close(70), EBADF);
        },
        PTRACE_O_TRACESECCOMP);
    for (const auto& [number, second_argument] :
         {std::pair<long, size_t>{SYS_mmap, 2 * MiB}, {SYS_dup3, 60}}) {
        EQ(child.run(), at_event(PTRACE_EVENT_SECCOMP));
        EQ(child.message(), 5);
        cpu::Registers registers = child.registers();
        EQ(registers.call(), number);
        registers.second_argument() = second_argument;
        child.set(registers);

        EQ(child.run(), at_event(PTRACE_EVENT_SECCOMP));
        registers = child.registers();
        registers.call() = -1;
        registers.result() = -EDOM;
        child.set(registers);
    }
    child.finishes();
}

CASE(a_call_ends_before_the_signal_that_it_sends)
{
    count_signal(SIGUSR1);
    const Tracee child = Tracee::of([] {
        const pid_t self = getpid();
        kill(self, SIGWINCH);
        kill(self, SIGUSR1);
    });
    child.go_to_call(SYS_kill);
    EQ(child.ends(), 0);
    EQ(child.run(PTRACE_SYSCALL), SIGWINCH);
    EQ(child.begins(), SYS_kill);
    EQ(child.call().entry.args[1], SIGUSR1);
    EQ(child.ends(), 0);
    EQ(child.run(PTRACE_SYSCALL), SIGUSR1);
    EQ(child.run(PTRACE_SYSCALL, SIGUSR1), at_call);
    EQ(child.call().entry.nr, SYS_rt_sigreturn);
    EQ(child.ends(), 0);
    child.finishes();
}

CASE(a_signal_at_the_first_stop_of_a_call_ends_only_a_wait)
{
    const Pipe pipe;
    count_signal(SIGUSR1);
    pipe.send();
    const Tracee child = Tracee::of([&] {
        char byte = 0;
        EQ(read(pipe.reader, &byte, 1), 1);
        FAILS(read(pipe.reader, &byte, 1), EINTR);
    });
    for (const long result : {1, -512}) {
        child.go_to_call(SYS_read);
        OK(kill(child.id, SIGUSR1));
        EQ(child.ends(), result);
        EQ(child.run(PTRACE_SYSCALL), SIGUSR1);
        EQ(child.run(PTRACE_SYSCALL, SIGUSR1), at_call);
        child.ends();
    }
    child.finishes();
}

CASE(an_interrupted_call_ends_and_begins_again)
{
    const Pipe pipe;
    count_signal(SIGUSR1);
    const Tracee child = Tracee::of([&] {
        char byte = 0;
        FAILS(read(pipe.reader, &byte, 1), EINTR);
        FAILS(pause(), EINTR);
    });
    for (const auto& [number, interruption] :
         {std::pair<long, long>{SYS_read, -512}, {cpu::call_of_pause, -514}}) {
        child.go_to_call(number);
        for (const int signal : {SIGWINCH, SIGUSR1}) {
            child.let(PTRACE_SYSCALL);
            child.await_sleep();
            OK(kill(child.id, signal));
            EQ(child.next_stop(), at_call);
            EQ(child.call().exit.rval, interruption);
            EQ(child.run(PTRACE_SYSCALL), signal);
            EQ(child.run(PTRACE_SYSCALL, signal), at_call);
            EQ(child.call().op, PTRACE_SYSCALL_INFO_ENTRY);
            EQ(child.call().entry.nr, signal == SIGUSR1 ? SYS_rt_sigreturn : number);
        }
        EQ(child.ends(), -EINTR);
    }
    child.finishes();
}

CASE(a_new_process_or_thread_stops_before_its_first_instruction)
{
    long* const on_the_heap = new long(4711);
    const Tracee parent = Tracee::of(
        [] {
            block({SIGCHLD});
            EXITS(spawn([] {}), 0);
            join(start([] {}));
        },
        PTRACE_O_TRACEFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXIT);
    for (const int event : {PTRACE_EVENT_FORK, PTRACE_EVENT_CLONE}) {
        EQ(parent.run(), at_event(event));
        const Tracee child{static_cast<pid_t>(parent.message())};
        EQ(child.next_stop(), SIGSTOP);
        EQ(child.registers().instruction(), parent.registers().instruction());
        EQ(child.registers().result(), 0);
        EQ(child.peek(on_the_heap), 4711);
        EQ(child.run(), at_event(PTRACE_EVENT_EXIT));
        child.finishes();
    }
    EQ(parent.run(), at_event(PTRACE_EVENT_EXIT));
    parent.finishes();
    delete on_the_heap;
}

CASE(an_exec_stops_once_when_the_program_is_there)
{
    for (const long option : {0L, long{PTRACE_O_TRACEEXEC}}) {
        const Tracee child = Tracee::of(
            [] {
                FAILS(execl("/nowhere", "nowhere", nullptr), ENOENT);
                exec_role("traced_program");
            },
            option);
        EQ(child.run(), option ? at_event(PTRACE_EVENT_EXEC) : SIGTRAP);
        SAME_TEXT(link_target(text("/proc/%d/exe", child.id)), own_path);
        EQ(child.peek(reinterpret_cast<long*>(child.registers().stack())), 3);
        const auto* const auxiliary = reinterpret_cast<long*>(read_file(text("/proc/%d/auxv", child.id)));
        size_t at = 0;
        while (auxiliary[at] != AT_BASE)
            at += 2;
        WITHIN(child.registers().instruction(), auxiliary[at + 1], auxiliary[at + 1] + MiB);
        child.finishes(7);
    }
}

CASE(an_exec_is_one_call_to_a_tracer)
{
    const Tracee child = Tracee::of([] { exec_role("traced_program"); }, PTRACE_O_TRACEEXEC);
    child.go_to_call(SYS_execve);
    EQ(child.run(PTRACE_SYSCALL), at_event(PTRACE_EVENT_EXEC));
    EQ(child.message(), child.id);
    EQ(child.ends(), 0);
    EQ(child.registers().call(), SYS_execve);
    EQ(child.begins(), SYS_brk);
    child.finishes(7);
}

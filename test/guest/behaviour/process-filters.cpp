// seccomp and Syscall User Dispatch. getpid and brk stay on the LWK, and getppid goes to Linux.
#include "test/guest/behaviour/support.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>

namespace {

long install(std::initializer_list<sock_filter> steps, unsigned flags = 0)
{
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    const sock_fprog program{static_cast<uint16_t>(steps.size()), const_cast<sock_filter*>(steps.begin())};
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

constexpr sock_filter load_number = BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0);
constexpr sock_filter give(uint32_t verdict) { return BPF_STMT(BPF_RET | BPF_K, verdict); }
constexpr sock_filter skip_if(uint32_t value, uint8_t so, uint8_t not_so)
{
    return BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, so, not_so);
}

long judge(uint32_t call, uint32_t verdict, unsigned flags = 0)
{
    return install({load_number, skip_if(call, 0, 1), give(verdict), give(SECCOMP_RET_ALLOW)}, flags);
}

} // namespace

ROLE(check_filtered)
{
    FAILS(syscall(SYS_getpid), EDOM);
    FAILS(syscall(SYS_getppid), ERANGE);
    EQ(prctl(PR_GET_SECCOMP), SECCOMP_MODE_FILTER);
    EQ(number_in("/proc/self/status", "Seccomp_filters:"), 2);
}

CASE(filters_bind_all_calls_and_all_heirs)
{
    need_root();
    OK(judge(SYS_getpid, SECCOMP_RET_ERRNO | EDOM));
    OK(judge(SYS_getppid, SECCOMP_RET_ERRNO | ERANGE));
    in_threads(1, [](int) { FAILS(syscall(SYS_getpid), EDOM); });
    EXITS(spawn([] { exec_role("check_filtered"); }), 0);
    exec_role("check_filtered");
}

CASE(bad_filters_are_refused)
{
    FAILS(install({}), EINVAL);
    FAILS(install({load_number}), EINVAL);
    FAILS(install({give(SECCOMP_RET_ALLOW)}, 1 << 20), EINVAL);
    FAILS(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, 8), EFAULT);
    EQ(prctl(PR_GET_SECCOMP), 0);
}

CASE(a_filter_traps_and_kills)
{
    count_signal(SIGSYS);
    OK(judge(SYS_brk, SECCOMP_RET_TRAP | 5));
    syscall(SYS_brk, 0);
    EQ(caught[SIGSYS], 1);
    EQ(last_signal.si_syscall, SYS_brk);
    EQ(last_signal.si_errno, 5);
    set_limit(RLIMIT_CORE, 0);
    OK(judge(SYS_getpid, SECCOMP_RET_KILL_PROCESS));
    DIES(spawn([] { in_threads(1, [](int) { syscall(SYS_getpid); }); }), SIGSYS);
}

// The proxy needs calls of its own to serve these.
CASE(a_short_list_of_allowed_calls_is_enough)
{
    const Pipe pipe;
    count_signal(SIGUSR1);
    const pid_t child = spawn([&] {
        const pid_t self = getpid();
        OK(install({load_number, skip_if(SYS_write, 5, 0), skip_if(SYS_mmap, 4, 0), skip_if(SYS_kill, 3, 0),
                    skip_if(SYS_rt_sigreturn, 2, 0), skip_if(SYS_exit_group, 1, 0),
                    give(SECCOMP_RET_KILL_PROCESS), give(SECCOMP_RET_ALLOW)}));
        touch(map(8 * MiB, read_write, MAP_SHARED | MAP_ANONYMOUS), 8 * MiB);
        OK(kill(self, SIGUSR1));
        pipe.send(static_cast<char>(caught[SIGUSR1]));
    });
    EXITS(child, 0);
    EQ(pipe.receive(), 1);
}

CASE(strict_mode_leaves_four_calls)
{
    const Pipe pipe;
    const pid_t child = spawn([&] {
        OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
        pipe.send(1);
        syscall(SYS_getpid);
        syscall(SYS_exit, 0);
    });
    DIES(child, SIGKILL);
    EQ(pipe.receive(), 1);
}

CASE(a_filter_reaches_other_threads_only_when_asked_to)
{
    Counter step;
    const pthread_t other = start([&] {
        AWAIT(step == 1);
        OK(syscall(SYS_getpid));
        step = 2;
        AWAIT(step == 3);
        FAILS(syscall(SYS_getpid), EDOM);
    });
    OK(judge(SYS_getpid, SECCOMP_RET_ERRNO | EDOM));
    step = 1;
    AWAIT(step == 2);
    EQ(install({give(SECCOMP_RET_ALLOW)}, SECCOMP_FILTER_FLAG_TSYNC), 0);
    step = 3;
    join(other);
}

CASE(a_supervisor_answers_for_linux)
{
    const int listener = OK(judge(SYS_getppid, SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER));
    const pid_t child = spawn([] { EQ(syscall(SYS_getppid, 77), 78); });
    seccomp_notif question{};
    OK(ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &question));
    EQ(question.pid, child);
    seccomp_notif_resp answer{question.id, static_cast<int64_t>(question.data.args[0] + 1)};
    OK(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer));
    EXITS(child, 0);
}

CASE(user_dispatch_follows_its_selector)
{
    static char selector;
    handle(SIGSYS, [](int, siginfo_t* details, void*) {
        selector = SYSCALL_DISPATCH_FILTER_ALLOW;
        last_signal = *details;
    });
    const int result = prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &selector);
    if (result && !cpu::always_has_user_dispatch)
        return FAILS(result, EINVAL);
    OK(result);
    for (const int call : {SYS_getpid, SYS_getppid}) {
        selector = SYSCALL_DISPATCH_FILTER_BLOCK;
        syscall(call);
        EQ(last_signal.si_syscall, call);
    }
}

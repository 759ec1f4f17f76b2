// What an unprivileged user's program must not reach. $NAGI_NEIGHBOUR is the pid of another user's job.
#include "ihk/abi/counters.h"
#include "test/guest/this/privilege.h"

#include <cstddef>
#include <elf.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>

namespace {

constexpr uint64_t secret = 0x5ec2'e700'0000'0000;
constexpr size_t neighbour_size = 2 * MiB;
char* const neighbour_memory = reinterpret_cast<char*>(64 * GiB);

pid_t neighbour()
{
    const pid_t process = setting("NAGI_NEIGHBOUR", 0);
    if (!process)
        skip("NAGI_NEIGHBOUR is not set");
    return process;
}

} // namespace

// Holds a secret and checks it again and again, until its input ends.
ROLE(neighbour)
{
    fill(map_at(neighbour_memory, neighbour_size), neighbour_size, secret);
    OK(fcntl(0, F_SETFL, O_NONBLOCK));
    dprintf(1, "ready\n");
    char byte = 0;
    do {
        nap(200 * millisecond);
        HOLDS(neighbour_memory, neighbour_size, secret);
    } while (read(0, &byte, 1));
}

// These two take so many MiB, half in large pages and half in small mappings.
ROLE(leave_secrets)
{
    const size_t half = atol(args[0]) * MiB / 2;
    fill(map(half), half, secret);
    for (size_t done = 0; done < half; done += 64 * KiB)
        fill(map(64 * KiB), 64 * KiB, secret);
    cpu::exit_with_spoilt_registers();
}

ROLE(look_for_secrets)
{
    const size_t half = atol(args[0]) * MiB / 2;
    for (size_t done = 0; done < half; done += 64 * KiB)
        IS_ZERO(map(64 * KiB), 64 * KiB);
    IS_ZERO(map(half), half);
}

// Leaves pages of its own in the pipe that is its output, and exits.
ROLE(pin_pages)
{
    const iovec gift = {memset(map(large_page), 'p', large_page), 8 * page};
    EQ(vmsplice(1, &gift, 1, 0), gift.iov_len);
}

ROLE(exec_without_mkdir)
{
    sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, cpu::call_of_mkdir, 0, 1),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EROFS),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    OK(execvp(args[0], args));
}

ROLE(map_as_code)
{
    FAILS(mmap(nullptr, page, PROT_EXEC, MAP_PRIVATE, OK(open(args[0], O_RDONLY)), 0), EPERM);
}

CASE(another_users_job_cannot_be_signalled_or_steered)
{
    const pid_t other = neighbour();
    FAILS(kill(other, SIGTERM), EPERM);
    FAILS(tgkill(other, other, SIGTERM), EPERM);
    FAILS(sigqueue(other, SIGTERM, {}), EPERM);
    const cpu_set_t cpus = allowed_cpus();
    FAILS(sched_setaffinity(other, sizeof cpus, &cpus), EPERM);
    const rlimit none = {};
    FAILS(prlimit(other, RLIMIT_AS, &none, nullptr), EPERM);
    FAILS(setpriority(PRIO_PROCESS, other, 19), EPERM);
}

CASE(another_users_job_cannot_be_read_or_traced)
{
    const pid_t other = neighbour();
    FAILS(ptrace(PTRACE_SEIZE, other, nullptr, nullptr), EPERM);
    const iovec here = {map(page), page};
    const iovec there = {neighbour_memory, page};
    FAILS(process_vm_readv(other, &here, 1, &there, 1, 0), EPERM);
    FAILS(process_vm_writev(other, &here, 1, &there, 1, 0), EPERM);
    long answer[2];
    FAILS(syscall(SYS_get_robust_list, other, &answer[0], &answer[1]), EPERM);
    FAILS(syscall(SYS_move_pages, other, 1, &there.iov_base, nullptr, answer, 0), EPERM);
    for (const char* name : {"mem", "maps", "smaps", "numa_maps", "auxv", "environ", "exe", "fd/0"})
        check_error(HERE(name), open(text("/proc/%d/%s", other, name), O_RDONLY), EACCES);
    EQ(read_fault(neighbour_memory), SIGSEGV);
}

CASE(kernel_addresses_give_efault)
{
    const int file = make_file("data", page, 1);
    char* own = map(page);
    for (uintptr_t address : cpu::kernel_addresses) {
        FAILS(syscall(SYS_pread64, file, address, 8, 0), EFAULT);
        FAILS(syscall(SYS_pwrite64, file, address, 8, 0), EFAULT);
        FAILS(syscall(SYS_nanosleep, address, nullptr), EFAULT);
        FAILS(syscall(SYS_getcpu, address, nullptr), EFAULT);
        FAILS(syscall(SYS_sigaltstack, nullptr, address), EFAULT);
        FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, address, 8), EFAULT);
        FAILS(syscall(SYS_sched_getaffinity, 0, sizeof(cpu_set_t), address), EFAULT);
        FAILS(syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, address), EFAULT);
        FAILS(syscall(SYS_mincore, own, page, address), EFAULT);
        FAILS(syscall(SYS_futex, address, FUTEX_WAIT_PRIVATE, 0, nullptr), EFAULT);
        FAILS(syscall(SYS_futex, address, FUTEX_LOCK_PI_PRIVATE, 0, nullptr), EFAULT);
        FAILS(syscall(SYS_futex, own, FUTEX_WAKE_OP_PRIVATE, 1, 1, address, 0), EFAULT);
        FAILS(syscall(SYS_execve, "/bin/true", address, nullptr), EFAULT);
        const iovec good = {own, 8};
        const iovec bad = {reinterpret_cast<void*>(address), 8};
        FAILS(process_vm_readv(getpid(), &good, 1, &bad, 1, 0), EFAULT);
        FAILS(process_vm_readv(getpid(), &bad, 1, &good, 1, 0), EFAULT);
    }
}

CASE(kernel_addresses_cannot_be_mapped_or_touched)
{
    for (uintptr_t address : cpu::kernel_addresses) {
        void* place = reinterpret_cast<void*>(address);
        FAILS(mmap(place, page, read_write, anonymous | MAP_FIXED, -1, 0), ENOMEM);
        FAILS(mprotect(place, page, read_write), ENOMEM);
        FAILS(munmap(place, page), EINVAL);
        FAILS(mremap(map(page), page, page, MREMAP_MAYMOVE | MREMAP_FIXED, place), EINVAL);
        EQ(read_fault(place), SIGSEGV);
        EQ(write_fault(place), SIGSEGV);
        EQ(fault_of(run_code, place), SIGSEGV);
    }
}

CASE(handler_or_signal_stack_in_the_kernel_kills)
{
    set_limit(RLIMIT_CORE, 0);
    for (uintptr_t address : cpu::kernel_addresses) {
        const pid_t jumper = spawn([&] {
            handle(SIGUSR1, reinterpret_cast<void (*)(int)>(address));
            raise(SIGUSR1);
        });
        DIES(jumper, SIGSEGV);
        const pid_t pusher = spawn([&] {
            const stack_t stack = {reinterpret_cast<void*>(address), 0, MiB};
            OK(sigaltstack(&stack, nullptr));
            count_signal(SIGUSR1, SA_ONSTACK);
            raise(SIGUSR1);
        });
        DIES(pusher, SIGSEGV);
    }
}

CASE(writes_to_the_vdso_stay_private)
{
    char* vdso = reinterpret_cast<char*>(getauxval(AT_SYSINFO_EHDR));
    EQ(write_fault(vdso), SIGSEGV);
    const pid_t child = spawn([&] {
        if (mprotect(vdso, page, read_write) == 0)
            memset(vdso, 0, SELFMAG);
        else
            EQ(write_fault(vdso), SIGSEGV);
    });
    EXITS(child, 0);
    EQ(memcmp(vdso, ELFMAG, SELFMAG), 0);

    if (syscall(NAGI_SYS_ON_CARD) == 0) // Its clock lies in the kernel's half.
        return;
    char* clock_data = vdso - cpu::clock_data_pages * page;
    EQ(read_fault(clock_data), 0);
    CHECK(mprotect(clock_data, cpu::clock_data_pages * page, read_write) == -1);
    EQ(write_fault(clock_data), SIGSEGV);
}

CASE(padding_holds_no_old_data)
{
    constexpr size_t after_flags = offsetof(stack_t, ss_flags) + sizeof(int);
    char stack[sizeof(stack_t)];
    struct sysinfo machine;
    memset(stack, 0x55, sizeof stack);
    memset(&machine, 0x55, sizeof machine);
    OK(syscall(SYS_sigaltstack, nullptr, stack));
    EQ(*reinterpret_cast<int*>(stack + after_flags), 0);
    OK(sysinfo(&machine));
    EQ(*reinterpret_cast<uint64_t*>(&machine.procs) >> 16, 0);
    EQ(*reinterpret_cast<uint64_t*>(&machine.mem_unit) >> 32, 0);

    EQ(read_fault(nullptr), SIGSEGV);
    IS_ZERO(&last_signal.si_addr + 1, sizeof last_signal - offsetof(siginfo_t, si_addr) - sizeof(void*));
    EQ((&last_signal.si_code)[1], 0);
}

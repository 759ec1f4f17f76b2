// The calls that syscalls.def marks LOCAL, SPLIT or SHORTCUT. Each parameter is made from one register.
#pragma once

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>

#include <ctime>

#include "kernel/hal/user.h"
#include "kernel/process/program.h"

namespace nagi {

struct IoVector {
    UserAddr start;
    size_t size;
};

// forward.cpp. These make the running thread's current call in Linux.
Result<long> forward(Thread& self);
Result<long> forward_with(Thread& self, const Arguments& arguments);
Result<long> forward_read(Thread& self);
Result<long> forward_write(Thread& self);
Result<long> forward_credentials(Thread& self);

// mmap.cpp
Result<long> sys_mmap(Thread& self, UserAddr address, size_t length, uint32_t rights, uint32_t flags,
                      uint64_t file, uint64_t offset);
Result<long> sys_munmap(Thread& self, UserAddr address, size_t length);
Result<long> sys_remap_file_pages(Thread& self, UserAddr address, size_t length);
Result<long> sys_brk(Thread& self, UserAddr end);

// protection.cpp
Result<long> sys_mprotect(Thread& self, UserAddr address, size_t length, uint64_t rights);
Result<long> sys_pkey_mprotect(Thread& self, UserAddr address, size_t length, uint64_t rights, int key);
Result<long> sys_pkey_alloc(Thread& self, uint64_t flags, uint32_t denials);
Result<long> sys_pkey_free(Thread& self, int key);

// Applies the process's rules on code and keys. Hold the layout lock.
Result<Rights> grant_rights(Thread& self, Rights wanted, std::optional<Rights> old = {},
                            std::optional<unsigned> key = {});

// mremap.cpp
Result<long> sys_mremap(Thread& self, UserAddr old_start, size_t old_length, size_t new_length,
                        uint64_t flags, UserAddr new_start);

// shm.cpp
Result<long> sys_shmat(Thread& self, int id, UserAddr address, uint32_t flags);
Result<long> sys_shmdt(Thread& self, UserAddr address);

// attach.cpp
Result<long> sys_ioctl(Thread& self, uint64_t file, uint32_t command, UserAddr argument);

// advice.cpp
Result<long> sys_madvise(Thread& self, UserAddr address, size_t length, int advice);
Result<long> sys_process_madvise(Thread& self, uint64_t process, UserPtr<const IoVector> vectors,
                                 uint64_t count, int advice, uint64_t flags);
Result<long> sys_msync(Thread& self, UserAddr address, size_t length, uint32_t flags);
Result<long> sys_mincore(Thread& self, UserAddr address, size_t length, UserPtr<uint8_t> answers);

// marks.cpp
Result<long> sys_mseal(Thread& self, UserAddr address, size_t length, uint64_t flags);
Result<long> name_regions(Thread& self); // PR_SET_VMA

// mlock.cpp
Result<long> sys_mlock(Thread& self, UserAddr address, size_t length);
Result<long> sys_mlock2(Thread& self, UserAddr address, size_t length, uint32_t flags);
Result<long> sys_munlock(Thread& self, UserAddr address, size_t length);
Result<long> sys_mlockall(Thread& self, uint32_t flags);
Result<long> sys_munlockall(Thread& self);

// numa.cpp
Result<long> sys_set_mempolicy(Thread& self, uint32_t mode, UserPtr<const uint64_t> mask, uint64_t bits);
Result<long> sys_get_mempolicy(Thread& self, UserPtr<int> mode, UserPtr<uint64_t> mask, uint64_t bits,
                               UserAddr address, uint64_t flags);
Result<long> sys_mbind(Thread& self, UserAddr address, size_t length, uint32_t mode,
                       UserPtr<const uint64_t> mask, uint64_t bits, uint32_t flags);
Result<long> sys_set_mempolicy_home_node(Thread& self, UserAddr address, size_t length, uint64_t node,
                                         uint64_t flags);
Result<long> sys_move_pages(Thread& self, int pid, uint64_t count, UserPtr<const UserAddr> pages,
                            UserPtr<const int> nodes, UserPtr<int> status, uint32_t flags);
Result<long> sys_migrate_pages(Thread& self, int pid, uint64_t bits, UserPtr<const uint64_t> from,
                               UserPtr<const uint64_t> to);

// process_vm.cpp
Result<long> sys_process_vm_readv(Thread& self, int pid, UserPtr<const IoVector> local, uint64_t local_count,
                                  UserPtr<const IoVector> remote, uint64_t remote_count, uint64_t flags);
Result<long> sys_process_vm_writev(Thread& self, int pid, UserPtr<const IoVector> local, uint64_t local_count,
                                   UserPtr<const IoVector> remote, uint64_t remote_count, uint64_t flags);

// futex.cpp
Result<long> sys_futex(Thread& self, UserAddr word, uint32_t operation, uint32_t value,
                       uint64_t timeout_or_count, UserAddr second_word, uint32_t third_value);
Result<long> sys_set_robust_list(Thread& self, UserAddr head, size_t size);
Result<long> sys_get_robust_list(Thread& self, int tid, UserPtr<uint64_t> head, UserPtr<size_t> size);

// futex2.cpp
Result<long> sys_futex_waitv(Thread& self, UserAddr list, uint32_t count, uint32_t flags,
                             UserPtr<const timespec> time, clockid_t clock);
Result<long> sys_futex_wake(Thread& self, UserAddr word, uint64_t mask, int most, uint32_t flags);
Result<long> sys_futex_wait(Thread& self, UserAddr word, uint64_t value, uint64_t mask, uint32_t flags,
                            UserPtr<const timespec> time, clockid_t clock);
Result<long> sys_futex_requeue(Thread& self, UserAddr pair, uint32_t flags, int to_wake, int to_move);

// process.cpp
Result<long> sys_getpid(Thread& self);
Result<long> sys_gettid(Thread& self);
Result<long> sys_set_tid_address(Thread& self, UserAddr address);
Result<long> sys_fork(Thread& self);
Result<long> sys_vfork(Thread& self);
Result<long> sys_clone(Thread& self, uint32_t flags, uint64_t stack, uint64_t parent_tid);
Result<long> sys_clone3(Thread& self, UserPtr<const uint8_t> arguments, size_t size);
Result<long> sys_execve(Thread& self, uint64_t path, uint64_t arguments, uint64_t environment);
Result<long> sys_execveat(Thread& self, uint64_t directory, uint64_t path, uint64_t arguments,
                          uint64_t environment, uint64_t flags);
Result<long> sys_exit(Thread& self, uint64_t status);
Result<long> sys_exit_group(Thread& self);

// settings.cpp
Result<long> sys_prctl(Thread& self, int option, uint64_t first, uint64_t second);
Result<long> sys_personality(Thread& self, uint32_t wanted);

// seccomp.cpp
Result<long> sys_seccomp(Thread& self, uint32_t operation, uint32_t flags, UserAddr argument);
Result<long> set_user_dispatch(Thread& self);         // PR_SET_SYSCALL_USER_DISPATCH
std::optional<Result<long>> check_call(Thread& self); // The result, if the call is not to be made.

// scheduling.cpp
Result<long> sys_sched_yield(Thread& self);
Result<long> sys_getcpu(Thread& self, UserPtr<unsigned> cpu, UserPtr<unsigned> node);
Result<long> sys_sched_setaffinity(Thread& self, int tid, uint32_t size, UserPtr<const uint8_t> mask);
Result<long> sys_sched_getaffinity(Thread& self, int tid, uint32_t size, UserPtr<uint8_t> mask);
Result<long> sys_rseq(Thread& self, UserAddr area, uint32_t size, int flags, uint32_t signature);
Result<long> sys_membarrier(Thread& self, int command, uint32_t flags);
Result<long> sys_nanosleep(Thread& self, UserPtr<const timespec> span, UserPtr<timespec> left);
Result<long> sys_clock_nanosleep(Thread& self, clockid_t id, uint32_t flags, UserPtr<const timespec> time,
                                 UserPtr<timespec> left);

// ids.cpp
Result<long> sys_getuid(Thread& self);
Result<long> sys_geteuid(Thread& self);
Result<long> sys_getgid(Thread& self);
Result<long> sys_getegid(Thread& self);
Result<long> sys_getresuid(Thread& self, UserPtr<uint32_t> real, UserPtr<uint32_t> effective,
                           UserPtr<uint32_t> saved);
Result<long> sys_getresgid(Thread& self, UserPtr<uint32_t> real, UserPtr<uint32_t> effective,
                           UserPtr<uint32_t> saved);

// time.cpp
Result<long> tell_time(Thread& self, clockid_t id, UserPtr<timespec> to); // The rest of clock_gettime.
Result<long> sys_gettimeofday(Thread& self, UserPtr<timeval> to, UserPtr<struct timezone> zone);
Result<long> sys_time(Thread& self, UserPtr<time_t> to);

// usage.cpp
Result<long> sys_clock_gettime(Thread& self, clockid_t id, UserPtr<timespec> to);
Result<long> sys_getrusage(Thread& self, int who, UserPtr<rusage> to);
Result<long> sys_times(Thread& self, UserPtr<tms> to);

// random.cpp
Result<long> sys_getrandom(Thread& self, UserAddr buffer, size_t size, uint32_t flags);

// signal.cpp
Result<long> sys_rt_sigaction(Thread& self, int number, UserPtr<const SignalAction> wanted,
                              UserPtr<SignalAction> old, size_t mask_size);
Result<long> sys_rt_sigprocmask(Thread& self, int how, UserPtr<const SignalSet> wanted,
                                UserPtr<SignalSet> old, size_t mask_size);
Result<long> sys_pause(Thread& self);
Result<long> sys_rt_sigsuspend(Thread& self, UserPtr<const SignalSet> mask, size_t mask_size);
Result<long> sys_tkill(Thread& self, int tid, int number);
Result<long> sys_tgkill(Thread& self, int pid, int tid, int number);
Result<long> sys_sigaltstack(Thread& self, UserPtr<const StackDescription> wanted,
                             UserPtr<StackDescription> old);
Result<long> sys_rt_sigreturn(Thread& self);

// In the folder of system calls of the machine that has it.
Result<long> sys_arch_prctl(Thread& self, int option, uint64_t argument);

// utility.cpp
Result<long> sys_move_to_linux(Thread&, UserPtr<const uint64_t> attributes);
Result<long> sys_place_next_thread(Thread&, int on_linux, UserPtr<const uint64_t> attributes);
Result<long> sys_send_to_linux(Thread&, int tid);

// card.cpp
Result<long> sys_io_uring_setup(Thread&, uint32_t entries, UserPtr<const uint32_t> parameters);

} // namespace nagi

// The calls that the LWK and the proxy make for their own ends. Linux's copy of a program's seccomp filter
// lets these pass if they carry a mark, in a half of an argument that the call ignores.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/call_numbers.h"

namespace nagi {

constexpr auto common_own_calls = std::to_array<uint32_t>({__NR_clone,
                                                           __NR_clone3,
                                                           __NR_close,
                                                           __NR_dup3,
                                                           __NR_execveat,
                                                           __NR_exit,
                                                           __NR_exit_group,
                                                           __NR_faccessat,
                                                           __NR_faccessat2,
                                                           __NR_fcntl,
                                                           __NR_fgetxattr,
                                                           __NR_fstatfs,
                                                           __NR_ftruncate,
                                                           __NR_futex,
                                                           __NR_futex_wake,
                                                           __NR_get_mempolicy,
                                                           __NR_getcwd,
                                                           __NR_getegid,
                                                           __NR_geteuid,
                                                           __NR_getpid,
                                                           __NR_getppid,
                                                           __NR_getrandom,
                                                           __NR_getrlimit,
                                                           __NR_gettid,
                                                           __NR_ioctl,
                                                           __NR_kill,
                                                           __NR_lseek,
                                                           __NR_madvise,
                                                           __NR_mbind,
                                                           __NR_memfd_create,
                                                           __NR_migrate_pages,
                                                           __NR_mincore,
                                                           __NR_mlock2,
                                                           __NR_mmap,
                                                           __NR_move_pages,
                                                           __NR_mprotect,
                                                           __NR_mremap,
                                                           __NR_mseal,
                                                           __NR_msync,
                                                           __NR_munlock,
                                                           __NR_munmap,
                                                           __NR_newfstatat,
                                                           __NR_openat,
                                                           __NR_openat2,
                                                           __NR_personality,
                                                           __NR_pipe2,
                                                           __NR_pkey_alloc,
                                                           __NR_pkey_mprotect,
                                                           __NR_ppoll,
                                                           __NR_prctl,
                                                           __NR_pread64,
                                                           __NR_prlimit64,
                                                           __NR_process_madvise,
                                                           __NR_readlinkat,
                                                           __NR_remap_file_pages,
                                                           __NR_rseq,
                                                           __NR_rt_sigaction,
                                                           __NR_rt_sigprocmask,
                                                           __NR_rt_sigreturn,
                                                           __NR_rt_sigtimedwait,
                                                           __NR_rt_tgsigqueueinfo,
                                                           __NR_sched_setaffinity,
                                                           __NR_sched_yield,
                                                           __NR_seccomp,
                                                           __NR_set_mempolicy,
                                                           __NR_set_mempolicy_home_node,
                                                           __NR_setrlimit,
                                                           __NR_shmat,
                                                           __NR_shmctl,
                                                           __NR_sigaltstack,
                                                           __NR_statfs,
                                                           __NR_statx,
                                                           __NR_sysinfo,
                                                           __NR_tgkill,
                                                           __NR_write});

constexpr auto own_calls = [] {
    std::array<uint32_t, common_own_calls.size() + arch::own_calls.size()> all{};
    std::ranges::copy(arch::own_calls, std::ranges::copy(common_own_calls, all.begin()).out);
    return all;
}();

constexpr uint32_t own_mark = 0x6e61'6769;
constexpr unsigned marked_argument(long number) { return number == __NR_mmap ? 4 : 5; }

// A longer filter leaves no room for the steps that look for the mark. Linux then gets none of it.
constexpr size_t longest_filter_in_linux = 4096 - own_calls.size() - 16;

template <class Arguments> constexpr void put_own_mark(long number, Arguments& arguments)
{
    auto& argument = arguments[marked_argument(number)];
    argument = static_cast<uint32_t>(argument) | uint64_t{own_mark} << 32;
}

// A number that is not in the list does not compile.
class OwnCall {
public:
    consteval OwnCall(uint32_t number)
        : number_(own_calls[std::find(own_calls.begin(), own_calls.end(), number) - own_calls.begin()])
    {
    }
    constexpr operator uint32_t() const { return number_; }

private:
    uint32_t number_;
};

} // namespace nagi

// Where x86-64's system calls differ from those of other CPUs.
#pragma once

#include <asm/unistd.h>

#include <array>
#include <cstdint>

#define __NR_uretprobe 335 // NOLINT(bugprone-reserved-identifier): it is newer than the headers.

namespace nagi::arch {

// Calls that not every CPU has, and that the proxy must look at.
namespace old_call {
constexpr uint32_t open = __NR_open, stat = __NR_stat, lstat = __NR_lstat, access = __NR_access,
                   readlink = __NR_readlink, dup2 = __NR_dup2;
}

// See base/own_calls.h.
constexpr std::array<uint32_t, 1> own_calls{__NR_arch_prctl};

// Among the arguments of clone.
constexpr unsigned child_tid_argument = 3, thread_pointer_argument = 4;
constexpr bool thread_pointer_is_checked = true; // It must be an address that a program can have.

constexpr uint32_t map_low = 0x40; // MAP_32BIT
constexpr bool strict_seccomp_hides_cycles = true;

// Syscall User Dispatch stops a utility thread's call before Linux's copy of a filter can judge it.
constexpr bool filtered_threads_can_leave = true;

// What the register for the result holds until the call is made.
constexpr long before_result(long number, uint64_t /*first_argument*/) { return number; }

} // namespace nagi::arch

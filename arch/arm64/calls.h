// Where arm64's system calls differ from those of other CPUs.
#pragma once

#include <array>
#include <cstdint>

namespace nagi::arch {

// Calls that not every CPU has, and that the proxy must look at. It is never asked for these numbers.
namespace old_call {
enum : uint32_t { open = 1U << 31, stat, lstat, access, readlink, dup2 };
}

// See base/own_calls.h.
constexpr std::array<uint32_t, 0> own_calls{};

// Among the arguments of clone.
constexpr unsigned thread_pointer_argument = 3, child_tid_argument = 4;
constexpr bool thread_pointer_is_checked = false;

constexpr uint32_t map_low = 0; // There is no MAP_32BIT.
constexpr bool strict_seccomp_hides_cycles = false;

// The driver hears of a utility thread's call only after Linux's copy of a filter has judged it.
constexpr bool filtered_threads_can_leave = false;

// What the register for the result holds until the call is made.
constexpr long before_result(long /*number*/, uint64_t first_argument)
{
    return static_cast<long>(first_argument);
}

} // namespace nagi::arch

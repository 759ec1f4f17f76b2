// A program tells the plugin where a measurement begins and ends with a long NOP, which costs
// nothing on real hardware. The NOP's displacement is the mark.
#pragma once

#include <cstdint>

namespace bench {

enum class Mark : uint32_t {
    Begin = 0x4e414701,
    End,

    // From a Rest to the next Work nothing counts on this CPU. Each Rest lends its host core for a moment.
    Rest,
    Work,

    // For all CPUs, and starting with empty caches. From the first of these on, the emulator is slower.
    FollowLines,
    IgnoreLines,
};

// NOPL disp32(%rax), without the displacement.
constexpr unsigned char mark_opcode[] = {0x0f, 0x1f, 0x80};

template <Mark which> inline void mark() { asm volatile("nopl %c0(%%rax)" : : "i"(which) : "memory"); }

// The CPUs of a paced guest take turns at each PAUSE.
inline void rest_for_a_turn()
{
    mark<Mark::Rest>();
    __builtin_ia32_pause();
}

} // namespace bench

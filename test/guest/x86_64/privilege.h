// What the safety cases need to know of x86-64.
#pragma once

#include "test/guest/this/vectors.h"

#include <cstddef>

namespace cpu {

// Where either kernel might lie, with four or five levels of paging, and an address that is not canonical.
constexpr uintptr_t kernel_addresses[] = {0xffff'8000'0000'0000, 0xffff'8880'0010'0000, 0xffff'c000'0000'0000,
                                          0xff11'0000'0010'0000, 0xffff'ffff'8000'0000, 0xffff'ffff'8100'0000,
                                          0xffff'ffff'ffff'f000, 0x8000'0000'0000'0000};

// They lie just below the vDSO.
constexpr size_t clock_data_pages = 4;

inline void check_is_in_user_mode()
{
    constexpr long io_level = 3 << 12, interrupts_on = 1 << 9;
    uint16_t code_segment = 0;
    asm volatile("mov %%cs, %0" : "=r"(code_segment));
    EQ(code_segment & 3, 3);
    EQ(__builtin_ia32_readeflags_u64() & (io_level | interrupts_on), interrupts_on);
}

// The parts of a signal frame: the context with the general registers, and the vector registers.
constexpr size_t general_state_size = offsetof(ucontext_t, uc_sigmask) + 8;
constexpr size_t vector_state_size = 832;
inline void* vector_state(ucontext_t& context) { return context.uc_mcontext.fpregs; }

// Leaves data in the registers that fresh.S looks at.
[[noreturn]] inline void exit_with_spoilt_registers()
{
    spoil_vectors();
    asm volatile("fldpi; mov %%ss, %%eax; mov %%eax, %%ds; mov %%eax, %%es" ::: "rax");
    _exit(0);
}

} // namespace cpu

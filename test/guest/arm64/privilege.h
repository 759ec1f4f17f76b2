// What the safety cases need to know of arm64.
#pragma once

#include "test/guest/arm64/scalable.h"

#include <cstddef>

namespace cpu {

// Where either kernel might lie, with 48 or 52 bits of address, the same under a tag, and an address of
// neither half.
constexpr uintptr_t kernel_addresses[] = {
    0xffff'0000'0010'0000, 0xffff'8000'0000'0000, 0xffff'8000'8001'0000, 0xfff0'0000'0010'0000,
    0xffff'ffff'8000'0000, 0x00ff'8000'8001'0000, 0xffff'ffff'ffff'0000, no_address};

// They lie just below the vDSO.
constexpr size_t clock_data_pages = 2;

inline void check_is_in_user_mode()
{
    EQ(fault_of([](void*) { READ_REGISTER("currentel"); }), SIGILL);
}

// The parts of a signal frame: the context with the general registers, and the vector registers.
constexpr size_t general_state_size = offsetof(ucontext_t, uc_mcontext.__reserved);
constexpr size_t vector_state_size = sizeof(fpsimd_context) + 64;
inline void* vector_state(ucontext_t& context) { return context.uc_mcontext.__reserved; }

// Leaves data in the registers that fresh.S looks at.
[[noreturn]] inline void exit_with_spoilt_registers()
{
    WRITE_REGISTER("fpcr", 0x03c0'0000);
    WRITE_REGISTER("fpsr", 0x0800'009f);
    if (has_sve()) {
        OK(prctl(PR_SVE_SET_VL, SVE_VL_MAX));
        Scalable(0xbad).run(SYS_exit_group);
    }
    spoil_vectors();
    _exit(0);
}

} // namespace cpu

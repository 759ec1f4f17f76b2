// What the programs need of arm64.
#pragma once

#include "test/bench/marks.h"

#include <ucontext.h>

namespace bench {

// A move of the mark's low half to the zero register.
template <Mark which> inline void mark()
{
    asm volatile("movz xzr, %0" : : "i"(static_cast<uint16_t>(which)) : "memory");
}

// If it faults, a handler can give it another address.
inline void load_from(void* address)
{
    asm volatile("mov x0, %0; ldr x0, [x0]" : : "r"(address) : "x0", "memory");
}

inline void redirect_load(ucontext_t& context, void* address)
{
    context.uc_mcontext.regs[0] = reinterpret_cast<uintptr_t>(address);
}

} // namespace bench

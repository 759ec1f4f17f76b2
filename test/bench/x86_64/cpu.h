// What the programs need of x86-64.
#pragma once

#include "test/bench/marks.h"

#include <ucontext.h>

namespace bench {

// A long NOP, with the mark as its displacement.
template <Mark which> inline void mark() { asm volatile("nopl %c0(%%rax)" : : "i"(which) : "memory"); }

// If it faults, a handler can give it another address.
inline void load_from(void* address) { asm volatile("movq (%0), %0" : "+a"(address) : : "memory"); }

inline void redirect_load(ucontext_t& context, void* address)
{
    context.uc_mcontext.gregs[REG_RAX] = reinterpret_cast<greg_t>(address);
}

} // namespace bench

// What the portable cases need to know of x86-64.
#pragma once

#include <array>
#include <cstdint>
#include <sys/syscall.h>
#include <ucontext.h>

namespace cpu {

constexpr const char* platform = "x86_64";
constexpr uintptr_t no_address = uintptr_t{1} << 60; // It belongs to neither a program nor a kernel.
constexpr long call_of_mkdir = SYS_mkdir, call_of_readlink = SYS_readlink; // As the C library makes them.
constexpr int pushed_by_a_call = 8;

// What Linux offers here.
constexpr bool can_forbid_the_counter_before_6_12 = true;
constexpr uint64_t stack_and_instruction_in_samples = 0b11 << 7;
constexpr bool always_has_user_dispatch = true, has_soft_dirty_bits = true;

constexpr std::array<uint8_t, 6> function_that_returns(uint8_t value) { return {0xb8, value, 0, 0, 0, 0xc3}; }

inline void load_byte(void* at) { asm volatile("movb (%0), %%al" ::"r"(at) : "rax", "memory"); }
inline void store_same_byte(void* at) { asm volatile("orb $0, (%0)" ::"r"(at) : "cc", "memory"); }
inline void run_undefined_instruction() { asm volatile("ud2"); }
inline void push_for_ever() { asm volatile("1: push %rax; jmp 1b"); }
inline void read_cycle_counter() { __builtin_ia32_rdtsc(); }

// Copies a word with one instruction, which both reads and writes.
inline void move_word(void* from, void* to) { asm volatile("movsq" : "+S"(from), "+D"(to)::"memory"); }

// The rounding mode and its like.
inline uint64_t float_control() { return __builtin_ia32_stmxcsr(); }

inline auto& program_counter(void* context)
{
    return static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
}

// Uses no thread-local storage. With `ends_child`, whoever gets 0 exits without touching its stack.
inline long call(long number, const uint64_t (&values)[6], bool ends_child = false)
{
    asm volatile("mov 24(%[values]), %%r10; mov 32(%[values]), %%r8; mov 40(%[values]), %%r9; syscall\n"
                 "test %[ends], %[ends]; jz 1f; test %%rax, %%rax; jnz 1f\n"
                 "mov %[exit], %%eax; syscall; 1:"
                 : "+a"(number)
                 : "D"(values[0]), "S"(values[1]),
                   "d"(values[2]), [values] "r"(values), [ends] "r"(ends_child), [exit] "i"(SYS_exit)
                 : "rcx", "r8", "r9", "r10", "r11", "memory");
    return number;
}

// Names a restartable section in `descriptor`, and there sets `inside` and spins until it is aborted.
template <uint32_t signature> void spin_in_section(volatile void* descriptor, void* inside)
{
    asm volatile(".pushsection .data\n"
                 ".balign 32\n"
                 "3: .long 0, 0; .quad 1f, 2f - 1f, 4f\n"
                 ".popsection\n"
                 "lea 3b(%%rip), %%rax; mov %%rax, (%0)\n"
                 "1: movl $1, (%1); jmp 1b\n"
                 "2: .long %c2\n"
                 "4:"
                 :
                 : "r"(descriptor), "r"(inside), "i"(signature)
                 : "rax", "memory");
}

} // namespace cpu

// What the portable cases need to know of arm64.
#pragma once

#include <array>
#include <cstdint>
#include <sys/syscall.h>
#include <ucontext.h>

#define READ_REGISTER(name)                                                                                  \
    [] {                                                                                                     \
        uint64_t value = 0;                                                                                  \
        asm volatile("mrs %0, " name : "=r"(value));                                                         \
        return value;                                                                                        \
    }()
#define WRITE_REGISTER(name, value) asm volatile("msr " name ", %0" ::"r"(uint64_t{value}) : "memory")

namespace cpu {

constexpr const char* platform = "aarch64";
constexpr uintptr_t no_address = uintptr_t{1} << 53; // It belongs to neither a program nor a kernel.
constexpr long call_of_mkdir = SYS_mkdirat, call_of_readlink = SYS_readlinkat; // As the C library makes them.
constexpr int pushed_by_a_call = 0;

// What Linux offers here.
constexpr bool can_forbid_the_counter_before_6_12 = false;
constexpr uint64_t stack_and_instruction_in_samples = 0b11UL << 31;
constexpr bool always_has_user_dispatch = false, has_soft_dirty_bits = false;

constexpr std::array<uint32_t, 2> function_that_returns(uint8_t value)
{
    return {0x5280'0000U | value << 5, 0xd65f'03c0};
}

inline void load_byte(void* at) { asm volatile("ldrb w9, [%0]" ::"r"(at) : "x9", "memory"); }

inline void store_same_byte(void* at)
{
    asm volatile("ldrb w9, [%0]; strb w9, [%0]" ::"r"(at) : "x9", "memory");
}

inline void run_undefined_instruction() { asm volatile("udf #0"); }
inline void push_for_ever() { asm volatile("1: str xzr, [sp, #-16]!; b 1b"); }
inline void read_cycle_counter() { READ_REGISTER("cntvct_el0"); }

// Copies a word. The store fails, and both are made again, if the kernel has come between the two.
inline void move_word(void* from, void* to)
{
    asm volatile("1: ldr x9, [%0]; ldxr x10, [%1]; stxr w10, x9, [%1]; cbnz w10, 1b" ::"r"(from), "r"(to)
                 : "x9", "x10", "memory");
}

// The rounding mode and its like.
inline uint64_t float_control() { return READ_REGISTER("fpcr"); }

inline auto& program_counter(void* context) { return static_cast<ucontext_t*>(context)->uc_mcontext.pc; }

// Uses no thread-local storage. With `ends_child`, whoever gets 0 exits without touching its stack.
inline long call(long number, const uint64_t (&values)[6], bool ends_child = false)
{
    asm volatile("ldp x0, x1, [%[values]]; ldp x2, x3, [%[values], #16]; ldp x4, x5, [%[values], #32]\n"
                 "mov x8, %[number]; svc #0\n"
                 "cbz %w[ends], 1f; cbnz x0, 1f; mov x8, %[exit]; svc #0\n"
                 "1: mov %[number], x0"
                 : [number] "+r"(number)
                 : [values] "r"(values), [ends] "r"(int{ends_child}), [exit] "i"(SYS_exit)
                 : "x0", "x1", "x2", "x3", "x4", "x5", "x8", "memory");
    return number;
}

// Names a restartable section in `descriptor`, and there sets `inside` and spins until it is aborted.
template <uint32_t signature> void spin_in_section(volatile void* descriptor, void* inside)
{
    asm volatile(".pushsection .data\n"
                 ".balign 32\n"
                 "3: .long 0, 0; .quad 1f, 2f - 1f, 4f\n"
                 ".popsection\n"
                 "adrp x9, 3b; add x9, x9, :lo12:3b; str x9, [%0]\n"
                 "1: str %w3, [%1]; b 1b\n"
                 "2: .inst %c2\n"
                 "4:"
                 :
                 : "r"(descriptor), "r"(inside), "i"(uint64_t{signature}), "r"(1)
                 : "x9", "memory");
}

} // namespace cpu

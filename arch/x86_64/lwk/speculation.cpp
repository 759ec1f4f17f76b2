#include "arch/x86_64/lwk/speculation.h"

#include "arch/x86_64/lwk/cpuid_leaf.h"
#include "kernel/hal/context.h"

namespace nagi::arch {
namespace {

// The barrier for indirect branches leaves returns alone on some processors. The deepest has 64 entries.
void overwrite_return_predictions()
{
    asm volatile(".rept 64; call 1f; int3; 1:\n.endr\n"
                 "add $64 * 8, %%rsp; lfence" ::
                     : "memory");
}

// The first Zen can show the last quotient to whoever divides by zero.
void overwrite_divider()
{
    uint32_t low = 0, high = 0;
    asm volatile("div %2" : "+a"(low), "+d"(high) : "r"(1));
}

// Where the microcode knows of leaking buffers, VERW with an operand in memory overwrites them.
void overwrite_buffers()
{
    static constexpr uint16_t writable_segment = user_data;
    asm volatile("verw %0" : : "m"(writable_segment) : "cc");
}

} // namespace

void forget_branches()
{
    constexpr uint32_t predictor_command = 0x49;
    if (Leaf(7).edx & 1 << 26 || Leaf(0x8000'0008).ebx & 1 << 12)
        write_msr(predictor_command, 1);
}

void forget_last_user()
{
    constexpr uint32_t flush_command = 0x10b;
    this_cpu().user_stack = 0;
    reset_vectors();
    clear_spare_stacks();
    overwrite_divider();
    overwrite_return_predictions();
    forget_branches();
    if (Leaf(7).edx & 1 << 28)
        write_msr(flush_command, 1);
    overwrite_buffers();
}

} // namespace nagi::arch

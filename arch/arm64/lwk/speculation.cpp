#include "arch/arm64/lwk/speculation.h"

#include "arch/arm64/lwk/gic.h"
#include "arch/arm64/lwk/pointer_keys.h"
#include "arch/arm64/lwk/vectors.h"

namespace nagi::arch {
namespace {

// No processor is known to keep more than 132 branches in its history.
void overwrite_branch_history()
{
    uint64_t left = 256;
    asm volatile("1: b 2f; 2: subs %0, %0, #1; b.ne 1b; dsb nsh; isb" : "+r"(left) : : "cc");
}

} // namespace

void forget_registers_and_branches()
{
    static constexpr std::array<std::byte, vector_state_size(0)> zeros{};
    set_vector_length(this_cpu(), features.longest_vector);
    load_only_short_vectors(zeros.data());
    load_vector_controls(0, 0);
    load_pointer_keys(this_cpu(), {});
    WRITE_REGISTER("tpidr_el0", 0);
    overwrite_branch_history();
    forget_branches();
}

void forget_last_user()
{
    clear_spare_stacks();
    forget_registers_and_branches();
}

} // namespace nagi::arch

// A utility thread's state, on its way to the proxy and back.
#include <cstring>

#include "arch/arm64/lwk/vectors.h"
#include "kernel/hal/signals.h"
#include "kernel/hal/user.h"

namespace nagi::arch {
namespace {

// A struct nagi_lent_state up to its vectors.
struct LentRegisters {
    user_pt_regs general;
    uint64_t thread_pointer, vector_length;
};
static_assert(sizeof(LentRegisters) == offsetof(nagi_lent_state, vectors));

constexpr size_t size_of_vectors(unsigned length)
{
    return offsetof(nagi_vectors, registers) + vector_state_size(length);
}

} // namespace

bool can_lend_state(const Context&) { return true; }

Result<void> lend_state(Context& context, UserAddr place)
{
    const unsigned length = this_cpu().vector_length;
    LentRegisters lent{{}, READ_REGISTER("tpidr_el0"), length};
    std::memcpy(&lent.general, &context.registers(), sizeof lent.general);
    lent.general.pstate &= NAGI_FLAGS_OF_A_PROGRAM;
    TRY(UserPtr<LentRegisters>(place).write(lent));
    save_vectors(context.spare_vectors());
    return UserPtr<std::byte>(place + sizeof lent)
        .write_bytes(&context.spare_vectors(), size_of_vectors(length));
}

Result<void> take_state_back(Context& context, UserAddr place)
{
    const LentRegisters lent = TRY(UserPtr<const LentRegisters>(place).read());
    if (lent.vector_length != 0 && lent.vector_length != this_cpu().vector_length)
        return Errno::Invalid;
    nagi_vectors& vectors = context.spare_vectors();
    TRY(UserPtr<const std::byte>(place + sizeof lent)
            .read_bytes(&vectors, size_of_vectors(lent.vector_length)));
    load_vector_controls(vectors.fpsr, vectors.fpcr);
    (lent.vector_length != 0 ? load_sve_state : load_only_short_vectors)(vectors.registers);

    Registers& registers = context.registers();
    std::memcpy(static_cast<nagi_registers*>(&registers), &lent.general, offsetof(user_pt_regs, pstate));
    registers.pstate = lent.general.pstate & NAGI_FLAGS_OF_A_PROGRAM;
    registers.syndrome = 0; // It is in no call.
    WRITE_REGISTER("tpidr_el0", lent.thread_pointer);
    context.set_thread_pointer(lent.thread_pointer);
    return {};
}

} // namespace nagi::arch

// The x87 unit itself converts and pops, into a buffer. If that cannot be stored, the unit is put back.
#include "arch/x86_64/lwk/emulation/execution.h"

namespace nagi::arch {
namespace {

// As FNSAVE writes it.
struct X87State {
    uint32_t control, status;
    std::array<std::byte, 100> rest;

    // FNSAVE resets the unit, and FRSTOR would trap on an exception that is pending.
    static X87State take()
    {
        X87State state;
        asm volatile("fnsave %0; frstor %0" : "=m"(state));
        return state;
    }
    void put_back() const { asm volatile("fnclex; frstor %0" : : "m"(*this)); }

    uint32_t pending_exceptions() const { return status & ~control & 0x3f; }
};

#define CASE(opcode, variant, text, size)                                                                    \
    case (opcode) << 3 | (variant):                                                                          \
        asm volatile(text " %0" : "=m"(buffer));                                                             \
        return size

// These two give the size, or 0 for another instruction.
size_t store_settings(unsigned form, X87State& buffer)
{
    switch (form) {
        CASE(0xd9, 6, "fnstenv", 28);
        CASE(0xd9, 7, "fnstcw", 2);
        CASE(0xdd, 6, "fnsave", sizeof buffer);
        CASE(0xdd, 7, "fnstsw", 2);
    default:
        return 0;
    }
}

size_t store_number(unsigned form, X87State& buffer)
{
    switch (form) {
        CASE(0xd9, 2, "fsts", 4);
        CASE(0xd9, 3, "fstps", 4);
        CASE(0xdb, 1, "fisttpl", 4);
        CASE(0xdb, 2, "fistl", 4);
        CASE(0xdb, 3, "fistpl", 4);
        CASE(0xdb, 7, "fstpt", 10);
        CASE(0xdd, 1, "fisttpll", 8);
        CASE(0xdd, 2, "fstl", 8);
        CASE(0xdd, 3, "fstpl", 8);
        CASE(0xdf, 1, "fisttps", 2);
        CASE(0xdf, 2, "fists", 2);
        CASE(0xdf, 3, "fistps", 2);
        CASE(0xdf, 6, "fbstp", 10);
        CASE(0xdf, 7, "fistpll", 8);
    default:
        return 0;
    }
}

#undef CASE

} // namespace

Result<void> run_x87_store(Execution& execution)
{
    const Instruction& instruction = execution.instruction;
    const bool has_short_layout = instruction.operand_size() == 2 && instruction.variant() == 6;
    if (instruction.encoding != Instruction::Legacy || instruction.map != Instruction::Plain ||
        (instruction.opcode & ~7U) != 0xd8 || !instruction.names_memory || has_short_layout)
        return unknown_store;

    const unsigned form = instruction.opcode << 3 | instruction.variant();
    const X87State before = X87State::take();
    X87State buffer{};
    size_t size = store_settings(form, buffer);
    if (size == 0) {
        if (before.pending_exceptions() != 0) // It would strike in the LWK.
            return Errno::Again;
        size = store_number(form, buffer);
        if (size == 0)
            return unknown_store;
        constexpr uint32_t inexact = 0x20;
        if (X87State::take().pending_exceptions() & ~inexact) // Such a one prevents the store.
            return {};
    }
    const Result<void> stored = execution.write(execution.target(), &buffer, size);
    if (!stored)
        before.put_back();
    return stored;
}

} // namespace nagi::arch

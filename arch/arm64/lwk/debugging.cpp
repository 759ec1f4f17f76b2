// What a tracer does to a thread: new registers, single steps, breakpoints and watchpoints. MDSCR_EL1.KDE
// stays clear, so none of them strikes in the LWK.
#include "arch/arm64/lwk/debugging.h"

#include <csignal>

#include "arch/arm64/lwk/numbered_registers.h"

namespace nagi::arch {
namespace {

// In MDSCR_EL1. The second keeps programs from the channel to an external debugger.
constexpr uint64_t single_steps = 1, traps_channel = 1 << 12, uses_slots = 1 << 15;

uint64_t control_for(const nagi_debug_slots& slots, unsigned index)
{
    constexpr uint64_t enabled_at_el0 = 0b101;
    return slots.controls[index] != 0 ? (slots.controls[index] & NAGI_BYTES_AND_ACCESS) | enabled_at_el0 : 0;
}

void load_slots(const nagi_debug_slots& breakpoints, const nagi_debug_slots& watchpoints)
{
    const uint64_t counts = READ_REGISTER("id_aa64dfr0_el1");
    for (unsigned index = 0; index <= field_at(counts, 12); index++) {
        const uint64_t address = breakpoints.addresses[index], control = control_for(breakpoints, index);
        with_constant<NAGI_DEBUG_SLOTS>(index, [address, control]<unsigned slot> {
            asm volatile("msr dbgbvr%c0_el1, %1; msr dbgbcr%c0_el1, %2"
                         :
                         : "i"(slot), "r"(address), "r"(control));
        });
    }
    for (unsigned index = 0; index <= field_at(counts, 20); index++) {
        const uint64_t address = watchpoints.addresses[index], control = control_for(watchpoints, index);
        with_constant<NAGI_DEBUG_SLOTS>(index, [address, control]<unsigned slot> {
            asm volatile("msr dbgwvr%c0_el1, %1; msr dbgwcr%c0_el1, %2"
                         :
                         : "i"(slot), "r"(address), "r"(control));
        });
    }
}

} // namespace

void reset_debugging()
{
    WRITE_REGISTER("mdscr_el1", traps_channel);
    WRITE_REGISTER("osdlr_el1", 0);
    WRITE_REGISTER("oslar_el1", 0);
    synchronize();
}

void Context::take_steered_registers()
{
    Registers& own = registers();
    static_cast<nagi_registers&>(own) = state_.steered;
    own.pstate &= NAGI_FLAGS_OF_A_PROGRAM;
    state_.is_steered = 0;
}

void Context::start_debugging(bool steps)
{
    Registers& own = registers();
    const bool has_stepped = std::exchange(step_ended_at_, std::nullopt) == own.pc;
    if (!steps && !state_.has_breakpoints)
        return;
    is_stepped_ = steps;
    if (steps && !has_stepped)
        own.pstate |= Registers::step_flag;
    if (state_.has_breakpoints)
        load_slots(state_.breakpoints, state_.watchpoints);
    has_armed_breakpoints_ = true;
    WRITE_REGISTER("mdscr_el1",
                   traps_channel | (steps ? single_steps : 0) | (state_.has_breakpoints ? uses_slots : 0));
    synchronize();
}

// An interrupt may come between the instruction and its trap. A call raises its own.
void Context::stop_debugging()
{
    if (std::exchange(is_stepped_, false)) {
        Registers& own = registers();
        if (!(own.pstate & Registers::step_flag) && own.syndrome < NAGI_CALL_ENDED)
            step_ended_at_ = own.pc;
        own.pstate &= ~Registers::step_flag;
    }
    if (has_armed_breakpoints_)
        disarm_breakpoints();
}

void Context::disarm_breakpoints()
{
    has_armed_breakpoints_ = false;
    WRITE_REGISTER("mdscr_el1", traps_channel);
    synchronize();
}

// As on Linux, a watchpoint's address keeps its tag.
FaultSignal signal_for_debug_trap(Registers& registers)
{
    enum Class : uint8_t { Breakpoint = 0x30, Step = 0x32, Watchpoint = 0x34 };
    switch (registers.syndrome >> 26 & 0x3f) {
    case Breakpoint:
        return {SIGTRAP, TRAP_HWBKPT, registers.instruction()};
    case Watchpoint:
        return {SIGTRAP, TRAP_HWBKPT, UserAddr{registers.fault_address}};
    case Step:
        registers.pstate |= Registers::step_flag; // The next one has yet to be made.
        return {SIGTRAP, TRAP_TRACE, registers.instruction()};
    default:
        return {SIGTRAP, TRAP_BRKPT, registers.instruction()};
    }
}

} // namespace nagi::arch

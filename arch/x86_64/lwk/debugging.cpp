// What a tracer does to a thread: new registers, single steps and the debug registers.
#include <csignal>
#include <cstring>

#include "kernel/hal/context.h"

namespace nagi::arch {
namespace {

constexpr uint64_t nothing_enabled = 0x400, nothing_hit = 0xffff'0ff0;

} // namespace

void Context::take_steered_registers()
{
    Registers& own = registers();
    const nagi_registers& wanted = state_.steered;
    std::memcpy(static_cast<nagi_registers*>(&own), &wanted, offsetof(nagi_registers, cs));
    own.rflags = (own.rflags & ~NAGI_FLAGS_OF_A_PROGRAM) | (wanted.rflags & NAGI_FLAGS_OF_A_PROGRAM);
    own.rsp = wanted.rsp;
    state_.is_steered = 0;
}

void Context::start_debugging(bool steps)
{
    if (steps && !registers().is_stepping()) {
        registers().rflags |= Registers::trap_flag;
        state_.has_own_trap_flag = 1;
    }
    if (state_.debug_control == 0)
        return;
    has_armed_breakpoints_ = true;
    const auto& at = state_.breakpoints;
    asm volatile("mov %0, %%dr0; mov %1, %%dr1; mov %2, %%dr2; mov %3, %%dr3; mov %4, %%dr7"
                 :
                 : "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]),
                   "r"(state_.debug_control | nothing_enabled));
}

void Context::stop_debugging()
{
    if (std::exchange(state_.has_own_trap_flag, 0))
        registers().rflags &= ~Registers::trap_flag;
    if (has_armed_breakpoints_)
        disarm_breakpoints();
}

// The LWK's own copies may have hit one.
void Context::disarm_breakpoints()
{
    has_armed_breakpoints_ = false;
    asm volatile("mov %0, %%dr7; mov %1, %%dr6" : : "r"(nothing_enabled), "r"(nothing_hit));
}

uint64_t Context::watchpoints_in(Range written) const
{
    constexpr std::array<size_t, 4> sizes{1, 2, 8, 4};
    uint64_t status = 0;
    for (unsigned index = 0; index < NAGI_BREAKPOINTS && has_armed_breakpoints_; index++) {
        const uint64_t kind = state_.debug_control >> (16 + 4 * index);
        const bool sees_writes = (state_.debug_control >> 2 * index & 3) && (kind & 1);
        const Range watched = Range::around(UserAddr{state_.breakpoints[index]}, sizes[kind >> 2 & 3]);
        status |= uint64_t{sees_writes && !(watched & written).empty()} << index;
    }
    return status;
}

int Context::note_debug_trap(uint64_t status)
{
    constexpr uint64_t resume_flag = 1 << 16;
    state_.debug_status = status & stepped;
    for (unsigned index = 0; index < NAGI_BREAKPOINTS; index++) {
        // DR6 may name one that is not enabled.
        if (!(status >> index & 1) || !(state_.debug_control >> 2 * index & 3))
            continue;
        state_.debug_status |= 1U << index;

        // One on an instruction strikes before that runs, and would do so again.
        if (!(state_.debug_control >> (16 + 4 * index) & 3))
            registers().rflags |= resume_flag;
    }
    return status & stepped ? TRAP_TRACE : state_.debug_status != 0 ? TRAP_HWBKPT : TRAP_BRKPT;
}

} // namespace nagi::arch

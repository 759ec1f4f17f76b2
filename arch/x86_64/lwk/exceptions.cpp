// What each exception of a program means, as Linux has it.
#include "arch/common/lwk/crash.h"
#include "arch/x86_64/lwk/bus_lock.h"
#include "arch/x86_64/lwk/machine_check.h"
#include "arch/x86_64/lwk/traps.h"
#include "arch/x86_64/lwk/umip.h"

namespace nagi::arch {
namespace {

int floating_point_code(uint64_t trap)
{
    uint32_t unmasked;
    if (trap == X87) {
        uint16_t status, control;
        asm volatile("fnstsw %0; fnstcw %1" : "=m"(status), "=m"(control));
        unmasked = status & ~control;
    } else {
        uint32_t mxcsr;
        asm volatile("stmxcsr %0" : "=m"(mxcsr));
        unmasked = mxcsr & ~(mxcsr >> 7);
    }
    if (unmasked & 0x01)
        return FPE_FLTINV;
    if (unmasked & 0x04)
        return FPE_FLTDIV;
    if (unmasked & 0x08)
        return FPE_FLTOVF;
    return unmasked & 0x12 ? FPE_FLTUND : FPE_FLTRES;
}

// Without a signal, the program goes on.
std::optional<FaultSignal> signal_for_debug_trap(Context& context)
{
    constexpr uint64_t stepped_or_hit = 1 << 14 | 0xf, clear = 0xffff'0ff0;
    uint64_t status;
    asm volatile("mov %%dr6, %0; mov %1, %%dr6" : "=&r"(status) : "r"(clear));
    if (is_bus_lock(status)) {
        if (!excuse_bus_lock(bus_lock_trap))
            return FaultSignal{SIGBUS, BUS_ADRALN};
        if (!(status & stepped_or_hit))
            return std::nullopt;
    }
    return FaultSignal{SIGTRAP, context.note_debug_trap(status), context.registers().instruction()};
}

FaultSignal signal_for(const Registers& registers)
{
    const UserAddr instruction{registers.rip};
    switch (registers.vector) {
    case Divide:
        return {SIGFPE, FPE_INTDIV, instruction};
    case Breakpoint:
        return {SIGTRAP, SI_KERNEL};
    case InvalidOpcode:
        return {SIGILL, ILL_ILLOPN, instruction};
    case MissingSegment:
    case StackSegment:
        return {SIGBUS, SI_KERNEL};
    case X87:
    case Simd:
        return {SIGFPE, floating_point_code(registers.vector), instruction};
    case Alignment:
        return {SIGBUS, BUS_ADRALN};
    default:
        return {SIGSEGV, SI_KERNEL};
    }
}

Exception examine_machine_check(Context& context)
{
    const Damage damage = take_machine_check(*this_record(), context.registers());
    if (damage.harm == NAGI_HARM_FATAL)
        crash(context.registers(), "machine check", NAGI_LWK_PANICKED);
    if (damage.harm < NAGI_HARM_CONSUMED && damage.can_resume)
        return {};
    context.last_trap = {MachineCheck, 0, 0};
    return {damage.page != PhysAddr{} ? Exception::BadMemory : Exception::Signal,
            {SIGBUS, SI_KERNEL},
            damage.page};
}

Exception examine_tile_trap(const Registers& registers)
{
    constexpr uint32_t trapped_features = 0x1c5;
    write_msr(trapped_features, 0);
    return {Exception::LargeVectors, {SIGILL, ILL_ILLOPC, registers.instruction()}};
}

} // namespace

Exception examine_exception(Context& context)
{
    Registers& registers = context.registers();
    if (registers.vector == MachineCheck)
        return examine_machine_check(context);
    if (registers.vector == Unavailable)
        return examine_tile_trap(registers);
    if (registers.vector == Alignment &&
        is_split_lock(registers.rflags, boot_record->machine.traps_split_locks) &&
        excuse_bus_lock(split_lock_fault))
        return {};
    if (const auto answered = registers.vector == Protection ? answer_secret_store(registers) : std::nullopt)
        return *answered;
    const auto signal = registers.vector == Debug ? signal_for_debug_trap(context) : signal_for(registers);
    if (!signal)
        return {};
    context.last_trap.vector = registers.vector;
    context.last_trap.error = registers.error;
    return {Exception::Signal, *signal};
}

void Context::note_page_fault(UserAddr address) { last_trap = {PageFault, registers().error, raw(address)}; }

} // namespace nagi::arch

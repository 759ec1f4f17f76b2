// What each exception of a program means, as Linux has it.
#include "arch/arm64/lwk/debugging.h"
#include "arch/arm64/lwk/errors.h"
#include "arch/arm64/lwk/id_registers.h"
#include "arch/arm64/lwk/syndrome.h"
#include "kernel/hal/signals.h"
#include "kernel/hal/user.h"
#include <bit>

namespace nagi::arch {
namespace {

// A read of a system register into a general one.
struct Read {
    unsigned code, target;
};

std::optional<Read> trapped_read(Syndrome syndrome)
{
    const auto part = [&](unsigned shift, unsigned width) {
        return syndrome.bits >> shift & ((1U << width) - 1);
    };
    if (part(0, 1) == 0)
        return std::nullopt;
    return Read{register_code(part(20, 2), part(14, 3), part(10, 4), part(1, 4), part(17, 3)),
                static_cast<unsigned>(part(5, 5))};
}

// Before ARMv8.4, to read an ID register is just an undefined instruction.
std::optional<Read> undefined_read(UserAddr at)
{
    auto fetched = UserPtr<const uint32_t>(at).read();
    const uint32_t instruction = fetched ? fetched.take() : 0;
    if (instruction >> 20 != 0xd53)
        return std::nullopt;
    return Read{instruction >> 5 & 0xffff, instruction & 31};
}

// These trap only for a thread that has given up the counter.
bool reads_counter(Read read)
{
    return read.code == register_code(3, 3, 14, 0, 0) || read.code == register_code(3, 3, 14, 0, 2) ||
           read.code == register_code(3, 3, 14, 0, 6);
}

std::optional<FaultSignal> answer(Registers& registers, std::optional<Read> read)
{
    if (read && reads_counter(*read) && (this_cpu().restrictions & NAGI_NO_CYCLE_COUNTER))
        return FaultSignal{SIGSEGV, SI_KERNEL};
    const auto value = read ? read_for_program(read->code) : std::nullopt;
    if (!value)
        return FaultSignal{SIGILL, ILL_ILLOPC, registers.instruction()};
    if (read->target < std::size(registers.x))
        registers.x[read->target] = *value;
    registers.skip_instruction();
    return std::nullopt;
}

int floating_point_code(Syndrome syndrome)
{
    constexpr uint64_t has_flags = 1 << 23;
    constexpr std::array by_flag{FPE_FLTINV, FPE_FLTDIV, FPE_FLTOVF, FPE_FLTUND, FPE_FLTRES};
    const size_t first = std::countr_zero(syndrome.bits);
    return (syndrome.bits & has_flags) && first < by_flag.size() ? by_flag[first] : FPE_FLTUNK;
}

// For one that is no page fault.
FaultSignal signal_for_abort(Syndrome syndrome, UserAddr address)
{
    switch (syndrome.status()) {
    case Syndrome::misaligned:
        return {SIGBUS, BUS_ADRALN, address};
    case Syndrome::external_abort:
    case Syndrome::parity_error:
    case Syndrome::unsupported_exclusive:
        return {SIGBUS, BUS_OBJERR, syndrome.bits & Syndrome::lacks_address ? UserAddr{} : address};
    default:
        return {SIGKILL, SI_KERNEL};
    }
}

// Without a signal, the program goes on.
std::optional<FaultSignal> signal_for(Context& context)
{
    constexpr uint64_t illegal_state = 1 << 20;
    Registers& registers = context.registers();
    const Syndrome syndrome{registers.syndrome};
    const UserAddr instruction = registers.instruction(),
                   address = untagged(UserAddr{registers.fault_address});
    const auto noting = [&](TrapRecord record, std::optional<FaultSignal> signal) {
        if (signal)
            context.last_trap = record;
        return signal;
    };
    switch (syndrome.kind()) {
    case Syndrome::Wait:
        registers.skip_instruction();
        return std::nullopt;
    case Syndrome::Undefined:
        return noting({}, answer(registers, undefined_read(instruction)));
    case Syndrome::SystemRegister:
        return noting({}, answer(registers, trapped_read(syndrome)));
    case Syndrome::IllegalState: // The trampoline's answer to a trap to EL2.
        registers.pstate &= ~illegal_state;
        [[fallthrough]];
    case Syndrome::BranchTarget:
    case Syndrome::Sve:
    case Syndrome::Sme:
        return noting({}, {{SIGILL, ILL_ILLOPC, instruction}});
    case Syndrome::Authentication:
        return noting({syndrome.bits}, {{SIGILL, ILL_ILLOPN, instruction}});
    case Syndrome::MisalignedInstruction:
        return noting({syndrome.bits}, {{SIGBUS, BUS_ADRALN, instruction}});
    case Syndrome::MisalignedStack:
        return noting({syndrome.bits}, {{SIGBUS, BUS_ADRALN, registers.stack_pointer()}});
    case Syndrome::InstructionAbort:
    case Syndrome::DataAbort:
        note_external_abort(registers);
        return noting(
            {syndrome.bits, syndrome.status() == Syndrome::misaligned ? registers.fault_address : 0},
            signal_for_abort(syndrome, address));
    case Syndrome::FloatingPoint:
        return FaultSignal{SIGFPE, floating_point_code(syndrome), instruction};
    case Syndrome::Breakpoint:
    case Syndrome::Step:
    case Syndrome::Watchpoint:
    case Syndrome::BreakInstruction:
        return signal_for_debug_trap(registers);
    default:
        return noting({syndrome.bits}, {{SIGILL, ILL_ILLOPC, instruction}});
    }
}

} // namespace

Exception examine_exception(Context& context)
{
    const auto signal = signal_for(context);
    return signal ? Exception{Exception::Signal, *signal} : Exception{};
}

// A fault on one of the LWK's addresses must not tell what is there.
void Context::note_page_fault(UserAddr address)
{
    constexpr uint64_t class_and_length = uint64_t{0x7f} << 25;
    const Registers& own = registers();
    last_trap = {own.syndrome, own.fault_address};
    if (address >= user_limit) {
        last_trap.syndrome &= class_and_length | Syndrome::is_cache_upkeep | Syndrome::is_write;
        last_trap.syndrome |= Syndrome::first_translation_fault;
    }
}

} // namespace nagi::arch

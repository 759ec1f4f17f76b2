// Turns entries into the LWK into calls on its portable part.
#include <csignal>

#include "kernel/mm/address_space.h"
#include "kernel/mm/bad_memory.h"
#include "kernel/mm/watch.h"
#include "kernel/process/signal.h"
#include "kernel/sched/core.h"
#include "kernel/syscall/dispatch.h"
#include "lwk/apic.h"
#include "lwk/bus_lock.h"
#include "lwk/crash.h"
#include "lwk/machine_check.h"
#include "lwk/tiles.h"
#include "lwk/umip.h"

extern "C" const char user_access_start[], user_access_without_faults[], user_access_failed[];

namespace nagi::arch {
namespace {

static_assert(offsetof(Cpu, kernel_stack) == 8 && offsetof(Cpu, user_stack) == 16 &&
              offsetof(Cpu, thread) == 24);
static_assert(offsetof(nagi_registers, r11) == 48 && sizeof(Registers) % 16 == 0);

enum Trap : uint64_t {
    Divide = 0,
    Debug = 1,
    NonMaskable = 2,
    Breakpoint = 3,
    InvalidOpcode = 6,
    Unavailable = 7,
    DoubleFault = 8,
    MissingSegment = 11,
    StackSegment = 12,
    Protection = 13,
    PageFault = 14,
    X87 = 16,
    Alignment = 17,
    MachineCheck = 18,
    Simd = 19,
    FirstInterrupt = 32,
};

UserAddr fault_address()
{
    uint64_t address;
    asm volatile("mov %%cr2, %0" : "=r"(address));
    return UserAddr{address};
}

Access fault_access(const Registers& registers)
{
    return registers.error & 16 ? Access::Execute : registers.error & 2 ? Access::Write : Access::Read;
}

void acknowledge(uint64_t number)
{
    Core& core = Core::current();
    nagi_core_counters& counters = core.counters();
    counters.interrupts++;
    if (number == vector::timer) {
        counters.timer_interrupts++;
        core.timer_fired();
    }
    counters.core_interrupts += number == vector::from_core;
    counters.linux_interrupts += number == vector::from_linux;
    if (number != vector::spurious)
        end_interrupt();
}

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
std::optional<FaultSignal> signal_for_debug_trap(UserAddr instruction)
{
    constexpr uint64_t stepped = 1 << 14, clear = 0xffff'0ff0;
    uint64_t status;
    asm volatile("mov %%dr6, %0; mov %1, %%dr6" : "=&r"(status) : "r"(clear));
    if (is_bus_lock(status)) {
        if (!excuse_bus_lock(bus_lock_trap))
            return FaultSignal{SIGBUS, BUS_ADRALN};
        if (!(status & stepped))
            return std::nullopt;
    }
    return FaultSignal{SIGTRAP, status & stepped ? TRAP_TRACE : TRAP_BRKPT, instruction};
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

[[gnu::noinline]] void fail_page_fault(Thread& self, const Registers& registers, UserAddr address,
                                       Errno error)
{
    if (error == Errno::Watched)
        error = watch::await_page(self, address, fault_access(registers), watch::Origin::Program).error();
    if (error == Errno::None)
        return;
    self.context.last_trap = {PageFault, registers.error, raw(address)};
    raise_memory_fault(self, error, address);
}

void handle_page_fault(Thread& self, const Registers& registers)
{
    const UserAddr address = fault_address();
    const auto resolved = self.space().handle_fault(self, address, fault_access(registers));
    if (resolved) [[likely]]
        return;
    fail_page_fault(self, registers, address, resolved.error());
}

void handle_machine_check(Thread& self, const Registers& registers)
{
    const Damage damage = take_machine_check(*this_record(), registers);
    if (damage.harm == NAGI_HARM_FATAL)
        crash(registers, "machine check", NAGI_LWK_PANICKED);
    if (damage.harm < NAGI_HARM_CONSUMED && damage.can_resume)
        return;
    self.context.last_trap = {MachineCheck, 0, 0};
    if (damage.page != PhysAddr{})
        raise_bad_memory(self, damage.page);
    else
        raise_fault(self, {SIGBUS, SI_KERNEL});
}

// Kept out of the path of a page fault, whose every instruction counts.
[[gnu::noinline]] void handle_exception(Thread& self, const Registers& registers)
{
    if (registers.vector == MachineCheck)
        return handle_machine_check(self, registers);
    if (registers.vector == Unavailable)
        return handle_tile_trap(self);
    if (registers.vector == Alignment && is_split_lock(registers.rflags, boot_record->traps_split_locks) &&
        excuse_bus_lock(split_lock_fault))
        return;
    if (registers.vector == Protection && answer_secret_store(self))
        return;
    const auto signal =
        registers.vector == Debug ? signal_for_debug_trap(UserAddr{registers.rip}) : signal_for(registers);
    if (!signal)
        return;
    self.context.last_trap.vector = registers.vector;
    self.context.last_trap.error = registers.error;
    raise_fault(self, *signal);
}

bool lies_between(uint64_t address, const char* start, const char* end)
{
    return reinterpret_cast<uint64_t>(start) <= address && address < reinterpret_cast<uint64_t>(end);
}

// A copy from or to a program fails, as on Linux. The LWK's own data cannot be done without.
bool survives_machine_check(nagi_core_record& record, Registers& registers)
{
    const Damage damage = take_machine_check(record, registers);
    if (!damage.can_resume || damage.harm == NAGI_HARM_FATAL)
        return false;
    if (damage.harm < NAGI_HARM_CONSUMED)
        return true;
    if (!lies_between(registers.rip, user_access_start, user_access_failed))
        return false;
    registers.rip = reinterpret_cast<uint64_t>(user_access_failed);
    return true;
}

// Interrupts are on only for a halt. One that came on our way back would no longer end it.
void skip_halt(Registers& registers)
{
    constexpr uint8_t hlt = 0xf4, start_of_mwait = 0x0f;
    if ((registers.cs & 3) != 0 || !(registers.rflags & Registers::interrupt_flag))
        return;
    const uint8_t opcode = *reinterpret_cast<const uint8_t*>(registers.rip);
    registers.rip += opcode == hlt ? 1 : opcode == start_of_mwait ? 3 : 0;
}

} // namespace

// Returns whether SYSRET will do.
extern "C" bool handle_system_call(Thread& self, Registers& registers)
{
    return dispatch_system_call(self, registers);
}

extern "C" void handle_program_trap(Thread& self, Registers& registers)
{
    Core& core = Core::current();
    core.enter_kernel();
    if (registers.vector >= FirstInterrupt) {
        acknowledge(registers.vector);
        core.serve();
        self.request_work();
    } else if (core.counters().faults++; registers.vector == PageFault) {
        handle_page_fault(self, registers);
    } else {
        handle_exception(self, registers);
    }
    self.return_to_program();
}

extern "C" void handle_kernel_trap(Registers& registers)
{
    // The core was halted, and will look for work when we return.
    if (registers.vector >= FirstInterrupt)
        return acknowledge(registers.vector);

    if (!lies_between(registers.rip, user_access_start, user_access_failed) ||
        (registers.vector != PageFault && registers.vector != Protection))
        crash(registers, "exception in the LWK", NAGI_LWK_PANICKED);
    if (registers.vector == PageFault &&
        lies_between(registers.rip, user_access_start, user_access_without_faults)) {
        if (watch::handle_fault_in_call(Thread::current(), fault_address(), fault_access(registers)))
            return;
    }
    registers.rip = reinterpret_cast<uint64_t>(user_access_failed);
}

extern "C" void handle_critical_trap(Registers& registers)
{
    Cpu* const cpu = *reinterpret_cast<Cpu**>(&registers + 1);
    // Linux sends an NMI only to stop us. Any other is not ours to answer.
    if ((registers.vector == NonMaskable && load_acquire(boot_record->state) <= NAGI_LWK_RUNNING) ||
        (registers.vector == MachineCheck && survives_machine_check(*cpu->record, registers)))
        return skip_halt(registers);
    write_msr(msr::gs_base, reinterpret_cast<uint64_t>(cpu));
    if (registers.vector == NonMaskable)
        crash(registers, "stopped by Linux", NAGI_LWK_HUNG);
    crash(registers, registers.vector == DoubleFault ? "double fault" : "machine check", NAGI_LWK_PANICKED);
}

} // namespace nagi::arch

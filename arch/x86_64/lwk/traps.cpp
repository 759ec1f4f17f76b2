// Turns entries into the LWK into calls on its portable part.
#include "arch/x86_64/lwk/traps.h"

#include "arch/common/lwk/crash.h"
#include "arch/x86_64/lwk/apic.h"
#include "arch/x86_64/lwk/machine_check.h"
#include "base/atomic.h"
#include "kernel/hal/entry.h"

extern "C" const char user_access_start[], user_access_without_faults[], user_access_failed[];

namespace nagi::arch {
namespace {

static_assert(offsetof(CpuState, kernel_stack) == 8 && offsetof(CpuState, user_stack) == 16 &&
              offsetof(CpuState, task) == 24);
static_assert(offsetof(nagi_registers, r11) == 48 && sizeof(Registers) % 16 == 0);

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

entry::Interrupt acknowledge(uint64_t number)
{
    using entry::Interrupt;
    if (number != vector::spurious)
        end_interrupt();
    return number == vector::from_core    ? Interrupt::FromCore
           : number == vector::from_linux ? Interrupt::FromLinux
           : number == vector::timer      ? Interrupt::Timer
                                          : Interrupt::Spurious;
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
extern "C" bool handle_system_call(Task& task, Registers& registers)
{
    return entry::system_call(task, registers);
}

extern "C" void handle_program_trap(Task& task, Registers& registers)
{
    if (registers.vector == PageFault)
        entry::page_fault(task, fault_address(), fault_access(registers));
    else if (registers.vector >= FirstInterrupt)
        entry::interrupt(&task, acknowledge(registers.vector));
    else
        entry::exception(task);
}

extern "C" void handle_kernel_trap(Registers& registers)
{
    if (registers.vector >= FirstInterrupt)
        return entry::interrupt(nullptr, acknowledge(registers.vector));

    if (!lies_between(registers.rip, user_access_start, user_access_failed) ||
        (registers.vector != PageFault && registers.vector != Protection))
        crash(registers, "exception in the LWK", NAGI_LWK_PANICKED);
    if (registers.vector == PageFault &&
        lies_between(registers.rip, user_access_start, user_access_without_faults)) {
        if (entry::page_fault_in_copy(registers, fault_address(), fault_access(registers)))
            return;
    }
    registers.rip = reinterpret_cast<uint64_t>(user_access_failed);
}

extern "C" void handle_critical_trap(Registers& registers)
{
    CpuState* const cpu = *reinterpret_cast<CpuState**>(&registers + 1);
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

// Turns entries into the LWK into calls on its portable part.
//
// The portable LWK expects no interrupt but in a halt, yet Linux must be able to stop a core that hangs, and
// most of these processors have no NMI. So PSTATE lets interrupts in, and the first ordinary one to strike is
// left in the GIC, which then holds back all but the alarm. An entry that meets none never touches the GIC.
#include "arch/arm64/lwk/errors.h"
#include "arch/arm64/lwk/gic.h"
#include "arch/arm64/lwk/paging.h"
#include "arch/arm64/lwk/syndrome.h"
#include "arch/common/lwk/crash.h"
#include "kernel/hal/entry.h"
#include "kernel/hal/user.h"

extern "C" const char user_access_start[], user_access_without_faults[], user_access_failed[];

namespace nagi::arch {
namespace {

static_assert(offsetof(CpuState, task) == 0 && offsetof(CpuState, crash_stack) == 16 &&
              offsetof(CpuState, holds_interrupts) == 24 && offsetof(CpuState, vector_length) == 26);
static_assert(offsetof(nagi_registers, pc) == 256 && offsetof(nagi_registers, syndrome) == 272 &&
              offsetof(nagi_registers, first_argument) == 288 && sizeof(Registers) == 304);
static_assert(NAGI_CALL_BEGUN == ~0ULL);

void mask_interrupts() { asm volatile("msr daifset, #2" ::: "memory"); }
void unmask_interrupts_and_errors() { asm volatile("msr daifclr, #6" ::: "memory"); }

bool lies_between(uint64_t address, const char* start, const char* end)
{
    return reinterpret_cast<uint64_t>(start) <= address && address < reinterpret_cast<uint64_t>(end);
}

UserAddr fault_address(const Registers& registers) { return untagged(UserAddr{registers.fault_address}); }

// Whether the page table has had the answer to a page fault.
bool is_settled(const Registers& registers)
{
    const Syndrome syndrome{registers.syndrome};
    return syndrome.status() >= Syndrome::first_access_fault &&
           settle_fault(fault_address(registers), syndrome.access());
}

// The entry code has stored the program's stack pointer.
const Registers& with_own_stack(Registers& registers)
{
    if (!is_in_program(registers))
        registers.sp = reinterpret_cast<uint64_t>(&registers + 1);
    return registers;
}

[[noreturn]] void obey_alarm(Registers& registers)
{
    if (load_acquire(boot_record->state) > NAGI_LWK_RUNNING)
        crash(with_own_stack(registers), "stopped by Linux", NAGI_LWK_HUNG);
    stop_core();
}

entry::Interrupt for_the_kernel(InterruptSource source)
{
    using entry::Interrupt;
    return source == InterruptSource::FromCore    ? Interrupt::FromCore
           : source == InterruptSource::FromLinux ? Interrupt::FromLinux
           : source == InterruptSource::Timer     ? Interrupt::Timer
                                                  : Interrupt::Spurious;
}

} // namespace

// With interrupts masked.
extern "C" void let_interrupts_go()
{
    this_cpu().holds_interrupts = false;
    release_interrupts();
}

// A pending interrupt ends WFI although it is masked, so it is taken here without an exception.
void halt_until_interrupt()
{
    mask_interrupts();
    if (this_cpu().holds_interrupts)
        let_interrupts_go();
    asm volatile("dsb sy; wfi" ::: "memory");
    constexpr uint64_t interrupt_is_pending = 1 << 7;
    while ((READ_REGISTER("isr_el1") & interrupt_is_pending) && !alarm_is_pending()) {
        const InterruptSource source = acknowledge_interrupt();
        if (source == InterruptSource::Alarm || source == InterruptSource::Other)
            break;
        entry::interrupt(nullptr, for_the_kernel(source));
    }
    unmask_interrupts_and_errors();
}

// Returns whether the callee-saved registers are still the program's.
extern "C" bool handle_system_call(Task& task, Registers& registers)
{
    return entry::system_call(task, registers);
}

extern "C" void handle_program_exception(Task& task, Registers& registers)
{
    if (const Syndrome syndrome{registers.syndrome}; !syndrome.is_page_fault())
        entry::exception(task);
    else if (is_settled(registers))
        this_record()->counters.faults++;
    else
        entry::page_fault(task, fault_address(registers), syndrome.access());
}

extern "C" void handle_program_interrupt(Registers& registers)
{
    const InterruptSource source = acknowledge_interrupt();
    if (source == InterruptSource::Alarm)
        obey_alarm(registers);
    unmask_interrupts_and_errors();
    entry::interrupt(this_cpu().task, for_the_kernel(source));
}

extern "C" void handle_kernel_interrupt(Registers& registers)
{
    if (alarm_is_pending())
        obey_alarm(registers);
    hold_interrupts();
    this_cpu().holds_interrupts = true;
}

// A copy from or to a program fails on any abort, as on Linux.
extern "C" void handle_kernel_exception(Registers& registers)
{
    const Syndrome syndrome{registers.syndrome};
    if (!lies_between(registers.pc, user_access_start, user_access_failed) ||
        syndrome.kind() != Syndrome::DataAbortInKernel) {
        mask_interrupts();
        crash(with_own_stack(registers), "exception in the LWK", NAGI_LWK_PANICKED);
    }
    if (syndrome.is_page_fault() && is_settled(registers))
        return;
    if (syndrome.is_page_fault() &&
        lies_between(registers.pc, user_access_start, user_access_without_faults) &&
        entry::page_fault_in_copy(registers, fault_address(registers), syndrome.access()))
        return;
    note_external_abort(registers);
    registers.pc = reinterpret_cast<uint64_t>(user_access_failed);
}

extern "C" [[noreturn]] void handle_fatal_exception(const Registers& registers)
{
    crash(registers, "exception in the LWK", NAGI_LWK_PANICKED);
}

// An SError. Only one that the processor has corrected, or that has done no harm yet, can be survived.
extern "C" void handle_error(Registers& registers)
{
    constexpr uint64_t own_format = 1 << 24, asynchronous = 0x11, restartable = 2, corrected = 6;
    const Syndrome syndrome{registers.syndrome};
    const uint64_t severity = syndrome.bits >> 10 & 7;
    if ((syndrome.bits & own_format) || syndrome.status() != asynchronous ||
        (severity != restartable && severity != corrected))
        crash(with_own_stack(registers), "hardware error", NAGI_LWK_PANICKED);
}

} // namespace nagi::arch

#include "arch/arm64/lwk/gic.h"

#include "base/atomic.h"
#include "kernel/hal/boot.h"
#include "kernel/hal/processor.h"

namespace nagi::arch {
namespace {

constexpr uint64_t id_bits = 0xff'ffff, no_interrupt = 1023;

void switch_timer(bool on) { asm volatile("msr cntv_ctl_el0, %0; isb" : : "r"(uint64_t{on})); }

// Only a DSB orders earlier stores before a write to a system register.
void send(uint64_t sgi) { asm volatile("dsb ishst; msr icc_sgi1r_el1, %0; isb" : : "r"(sgi) : "memory"); }

// The barrier keeps the handler from loading what the sender had not yet stored.
uint64_t take_interrupt()
{
    uint64_t id = 0;
    asm volatile("mrs %0, icc_iar1_el1; dsb sy" : "=r"(id) : : "memory");
    return id & id_bits;
}

void end_interrupt(uint64_t id)
{
    if (id != no_interrupt)
        asm volatile("msr icc_eoir1_el1, %0; isb" : : "r"(id));
}

// The calls that return are of SMCCC 1.1, and so keep all other registers.
void call_firmware(uint64_t function)
{
    if (boot_record->machine.psci_by_hvc)
        asm volatile("mov x0, %0; hvc #0" : : "r"(function) : "x0", "x1", "x2", "x3", "memory");
    else
        asm volatile("mov x0, %0; smc #0" : : "r"(function) : "x0", "x1", "x2", "x3", "memory");
}

// The timer and the counters hold their lines up, and would strike again at once.
InterruptSource silence(uint64_t id)
{
    if (id == NAGI_VECTOR_CORE)
        return InterruptSource::FromCore;
    if (id == NAGI_VECTOR_CHANNEL)
        return InterruptSource::FromLinux;
    if (id == NAGI_VECTOR_ALARM) {
        send(nagi_sgi_to(this_cpu().record->hardware_id, NAGI_VECTOR_ALARM));
        return InterruptSource::Alarm;
    }
    if (id == boot_record->machine.timer_interrupt) {
        switch_timer(false);
        return InterruptSource::Timer;
    }
    if (id == this_cpu().record->machine.counter_interrupt)
        asm volatile("msr pmintenclr_el1, %0; isb" : : "r"(~uint64_t{0}));
    return InterruptSource::Other;
}

} // namespace

void start_interrupts()
{
    switch_timer(false);
    // With these, one write both drops the priority and ends an interrupt.
    asm volatile("msr icc_bpr1_el1, xzr; msr icc_ctlr_el1, xzr; isb");
    release_interrupts();
    asm volatile("msr icc_igrpen1_el1, %0; isb" : : "r"(uint64_t{1}));
}

InterruptSource acknowledge_interrupt()
{
    const uint64_t id = take_interrupt();
    const InterruptSource source = silence(id);
    end_interrupt(id);
    return source;
}

bool alarm_is_pending()
{
    uint64_t id = 0;
    asm volatile("mrs %0, icc_hppir1_el1" : "=r"(id));
    return (id & id_bits) == NAGI_VECTOR_ALARM;
}

void forget_branches()
{
    if (const uint32_t function = this_cpu().record->machine.branch_flush)
        call_firmware(function);
}

void turn_core_off()
{
    constexpr uint32_t cpu_off = 0x8400'0002;
    asm volatile("msr daifset, #15");
    start_interrupts();
    hold_interrupts();
    while (!alarm_is_pending())
        asm volatile("dsb sy; wfi");
    end_interrupt(take_interrupt());
    asm volatile("msr icc_igrpen1_el1, xzr; isb; dsb sy" : : : "memory");
    // The call returns only if the firmware refuses. The driver then finds that the core will not stop.
    call_firmware(cpu_off);
    for (;;)
        asm volatile("wfi");
}

void interrupt_core(const nagi_core_record& target)
{
    send(nagi_sgi_to(target.hardware_id, NAGI_VECTOR_CORE));
}
void interrupt_linux(const nagi_core_record& own) { send(load_acquire(own.doorbell)); }

void set_timer(uint64_t deadline)
{
    if (deadline != never)
        asm volatile("msr cntv_cval_el0, %0" : : "r"(deadline));
    switch_timer(deadline != never);
}

} // namespace nagi::arch

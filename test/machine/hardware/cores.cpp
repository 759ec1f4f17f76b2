// The cores' side of kernel/hal/processor.h and interrupts.h.
#include "test/machine/hardware/cores.h"

#include "kernel/hal/entry.h"
#include "kernel/hal/interrupts.h"
#include "kernel/hal/log.h"

namespace sim {

void Core::interrupt(Interrupt kind)
{
    step();
    drain_stores();
    pending |= kind;
    wake(*actor);
}

bool Core::take_interrupt(bool from_program)
{
    using Source = nagi::entry::Interrupt;
    Source source = Source::Timer;
    if (timer <= now()) {
        timer = never;
    } else if (pending != 0) {
        source = pending & FromCore    ? Source::FromCore
                 : pending & FromLinux ? Source::FromLinux
                                       : Source::Spurious;
        pending &= pending - 1;
    } else {
        return false;
    }
    nagi::entry::interrupt(from_program ? state->task : nullptr, source);
    return true;
}

void Core::halt()
{
    expect_no_spin_lock();
    if (!actor->watched)
        actor->is_woken = false;
    if (pending == 0)
        sleep(timer);
    step();
    mmu.walk_unasked();
    while (take_interrupt(false)) {
    }
}

void Core::expect_no_spin_lock() const
{
    if (spin_locks != 0)
        fail("a spin lock is held where the LWK may sleep");
}

void choose_features()
{
    nagi::arch::features.tagged_tlb = one_in(2);
    nagi::arch::features.monitor = one_in(2);
    nagi::arch::features.is_virtual = one_in(4);
}

std::string kernel_log()
{
    const nagi_log& log = nagi::shared_log();
    return {log.text, std::min<size_t>(log.written, NAGI_LOG_SIZE)};
}

} // namespace sim

namespace nagi::arch {
namespace {

unsigned index_of(const nagi_core_record& record) { return record.hardware_id; }

} // namespace

Features features;

void probe_cpu() {}
void log_features() { log("using: a simulated machine"); }
void allocate_cpu(CpuState& cpu, unsigned index) { sim::cores[index].state = &cpu; }
bool has_own_state() { return sim::this_core().state != nullptr; }
void start_upkeep(CpuState&) {}
bool can_restrict(uint32_t) { return true; }
void forget_last_user() { sim::this_core().key_rights = 0; }

void crash_here()
{
    if (sim::on_panic)
        sim::on_panic();
    sim::fail("the LWK panics:\n" + sim::kernel_log());
}

void interrupt_core(const nagi_core_record& target)
{
    sim::cores[index_of(target)].interrupt(sim::Core::FromCore);
}

void interrupt_linux(const nagi_core_record& own)
{
    sim::drain_stores();
    sim::on_doorbell(index_of(own));
}

void set_timer(uint64_t deadline) { sim::this_core().timer = deadline; }

} // namespace nagi::arch

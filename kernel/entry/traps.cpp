// What the LWK does when a program or an interrupt enters it.
#include "kernel/entry/stores.h"
#include "kernel/hal/entry.h"
#include "kernel/mm/watch.h"
#include "kernel/process/signal.h"
#include "kernel/process/vectors.h"
#include "kernel/syscall/dispatch.h"

namespace nagi::entry {
namespace {

Thread& enter_by_fault(Task& task)
{
    Core& core = Core::current();
    core.enter_kernel();
    core.counters().faults++;
    return Thread::of(task);
}

[[gnu::noinline]] void fail_page_fault(Thread& self, UserAddr address, Access access, Errno error)
{
    if (error == Errno::Across) {
        const auto miss = store_for_program(self, address);
        if (!miss)
            return;
        address = miss->address;
        access = miss->access;
        error = self.space().handle_fault(self, address, access).error();
    }
    if (error == Errno::Watched)
        error = watch::await_page(self, address, access, watch::Origin::Program).error();
    if (error == Errno::None || error == Errno::Across)
        return;
    self.context.note_page_fault(address);
    raise_memory_fault(self, error, address);
}

// Another thread of the program may have asked for them.
void begin_large_vectors(Thread& self, const FaultSignal& refusal)
{
    if (auto allowed = may_use_large_vectors(self); allowed && allowed.take())
        self.context.start_using_large_vectors();
    else
        raise_fault(self, refusal);
}

} // namespace

bool system_call(Task& task, arch::Registers& registers)
{
    return dispatch_system_call(Thread::of(task), registers);
}

void page_fault(Task& task, UserAddr address, Access access)
{
    Thread& self = enter_by_fault(task);
    if (const auto resolved = self.space().handle_fault(self, address, access); !resolved) [[unlikely]]
        fail_page_fault(self, address, access, resolved.error());
    self.return_to_program();
}

bool page_fault_in_copy(arch::Registers& registers, UserAddr address, Access access)
{
    Thread& self = Thread::current();
    const auto resolved = watch::handle_fault_in_call(self, address, access);
    return resolved || (resolved.error() == Errno::Across && store_for_copy(self, registers));
}

// Kept out of the path of a page fault, whose every instruction counts.
[[gnu::noinline]] void exception(Task& task)
{
    Thread& self = enter_by_fault(task);
    switch (const arch::Exception found = arch::examine_exception(self.context); found.kind) {
    case arch::Exception::Handled:
        break;
    case arch::Exception::Signal:
        raise_fault(self, found.signal);
        break;
    case arch::Exception::BadMemory:
        raise_bad_memory(self, found.page);
        break;
    case arch::Exception::LargeVectors:
        begin_large_vectors(self, found.signal);
        break;
    }
    self.return_to_program();
}

void interrupt(Task* task, Interrupt source)
{
    Core& core = Core::current();
    nagi_core_counters& counters = core.counters();
    counters.interrupts++;
    counters.core_interrupts += source == Interrupt::FromCore;
    counters.linux_interrupts += source == Interrupt::FromLinux;
    if (source == Interrupt::Timer)
        core.timer_fired();
    if (!task) // A halted core looks for work as it wakes.
        return;
    core.enter_kernel();
    Thread& self = Thread::of(*task);
    if (self.is_metered()) [[unlikely]]
        self.note_interruption();
    core.serve();
    self.request_work();
    self.return_to_program();
}

} // namespace nagi::entry

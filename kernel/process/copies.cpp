#include "kernel/process/copies.h"

#include <asm/unistd.h>

#include "kernel/process/clone.h"
#include "kernel/process/program.h"

namespace nagi::copies {
namespace {

// Neighbouring copies get neighbouring cores, or the same one.
CpuSet cores_for(const nagi_copy& copy, const CpuSet& all)
{
    const unsigned count = all.count();
    const unsigned first = copy.index * count / copy.count;
    const unsigned end = std::max((copy.index + 1) * count / copy.count, first + 1);
    CpuSet share;
    unsigned place = 0;
    all.for_each([&](unsigned cpu) {
        if (place >= first && place < end)
            share.add(cpu);
        place++;
    });
    return share;
}

bool has_living_sibling(Thread& self)
{
    bool found = false;
    self.program().for_each_thread(
        [&](const Thread& other) { found |= other.pid() == self.pid() && !other.is_dismissed(); });
    return found;
}

} // namespace

Result<void> become(Thread& self, const nagi_copy& copy)
{
    Program& program = self.program();
    const UserAddr entry{copy.entry}, heap = align_down(UserAddr{copy.heap_start});
    if (entry >= arch::user_limit || !program.pages.unlocked().bounds.contains(heap) ||
        copy.index >= copy.count || copy.count > NAGI_MAX_COPIES)
        return Errno::Invalid;
    if (copy.index != 0)
        TRY(program.other_copies.make(copy.index));
    self.copy = copy.index;
    self.registers() = arch::Registers::at_entry(entry, UserAddr{copy.stack_pointer});
    program.copy_of(self) = {heap, heap, copy.count > 1 ? self.pid() : 0};
    if (copy.count > 1) {
        program.has_copies = true;
        TRY(self.allow_cpus(cores_for(copy, self.job().cores)));
    }
    return {};
}

// The new process inherits all that become() has set. It is a child of mcexec, as the first is.
Result<void> start(Thread& self, const nagi_copy& copy)
{
    TRY(become(self, copy));
    clone_args arguments{};
    arguments.flags = CLONE_VM | CLONE_PARENT | CLONE_PARENT_SETTID;
    arguments.parent_tid = copy.pid_address;
    self.program().copy_of(self).pid = TRY(clone(self, arguments, false));
    return {};
}

// A change of layout must not stop half way because its thread's shadow has died. So no sibling may be in
// one, or begin one, until mcexec has had them all dismissed.
Result<long> end(Thread& self)
{
    Program& program = self.program();
    auto held = TRY(program.layout.lock(self));
    if (program.copy_of(self).pid != self.pid())
        held.reset();
    const auto outcome = self.ask(NAGI_FORWARD, self.registers().arguments(), __NR_exit_group);
    for (; held && outcome.error() == Errno::Killed && has_living_sibling(self); Core::current().serve())
        Core::current().yield(self);
    return outcome;
}

} // namespace nagi::copies

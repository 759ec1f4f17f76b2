#include "kernel/entry/stores.h"

#include "kernel/hal/across.h"
#include "kernel/mm/watch.h"
#include "kernel/process/signal.h"

namespace nagi::entry {
namespace {

void refuse(Thread& self, Errno error, UserAddr address)
{
    if (error == Errno::NotSupported)
        self.explain(NAGI_OBSTACLE_UNKNOWN_STORE, self.registers().instruction());
    else if (error == Errno::Invalid)
        self.explain(NAGI_OBSTACLE_SPLIT_ATOMIC, address);
    else if (error != Errno::Io)
        return;
    self.context.note_page_fault(address);
    raise_fault(self, {SIGBUS, error == Errno::Invalid ? BUS_ADRALN : BUS_ADRERR, address});
}

} // namespace

[[gnu::noinline]] std::optional<MemoryAcross::Miss> store_for_program(Thread& self, UserAddr address)
{
    // The store may be the end of a sequence that must start again. Even its fetch can cost the core.
    MemoryAcross memory(self, &self.rseq.was_interrupted);
    auto emulated = arch::emulate_store(self.context, self.registers(), memory);
    if (!emulated)
        refuse(self, emulated.error(), address);
    else if (const auto trap = emulated.take())
        raise_fault(self, *trap);
    if (self.rseq.was_interrupted || !self.registers().can_resume())
        self.request_work();
    return emulated ? std::nullopt : memory.miss;
}

[[gnu::noinline]] bool store_for_copy(Thread& self, arch::Registers& registers)
{
    MemoryAcross memory(self);
    Errno error = arch::emulate_store(self.context, registers, memory).error();
    if (error != Errno::None && memory.miss)
        error = watch::handle_fault_in_call(self, memory.miss->address, memory.miss->access).error();
    return error == Errno::None || error == Errno::Across || error == Errno::Again;
}

} // namespace nagi::entry

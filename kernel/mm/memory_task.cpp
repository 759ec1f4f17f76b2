#include "kernel/mm/memory_task.h"

#include "kernel/mm/address_space.h"

namespace nagi {

MemoryTask::MemoryTask(AddressSpace& space, unsigned slot)
    : LinkedTask(space.job(), slot, space.handle(), space.record()), space_(space)
{
    show_policy(physical(&policy));
}

void MemoryTask::inherit(const MemoryTask& parent)
{
    LinkedTask::inherit(parent);
    policy = parent.policy;
    node_known_to_linux = parent.node_known_to_linux;
}

void MemoryTask::take_core(Core& core)
{
    Tlb::load(static_cast<MemoryCore&>(core), &space_.tlb());
    LinkedTask::take_core(core);
}

void MemoryTask::leave_core(Core& core, bool core_goes_idle)
{
    if (core_goes_idle)
        Tlb::load(static_cast<MemoryCore&>(core), nullptr);
}

} // namespace nagi

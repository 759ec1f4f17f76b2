#pragma once

#include "kernel/link/linked_task.h"
#include "kernel/mm/policy.h"

namespace nagi {

class AddressSpace;

// A task in an address space.
class MemoryTask : public LinkedTask {
public:
    AddressSpace& space() const { return space_; }

    Policy policy;
    int node_known_to_linux = -1;   // Where it ran when its shadow last got its policy.
    bool has_posted_events = false; // To a watcher of its memory, and must wait until they are read.

protected:
    MemoryTask(AddressSpace& space, unsigned slot);
    ~MemoryTask() = default;

    void inherit(const MemoryTask& parent);
    void take_core(Core& core) override;
    void leave_core(Core& core, bool core_goes_idle) override;

private:
    AddressSpace& space_;
};

} // namespace nagi

#pragma once

#include "comm/llc/plan/crossover.h"
#include "comm/llc/verbs/host_buffer.h"

namespace nagi::llc {

// Has the adapter send to itself, at a few sizes: from this process's private memory, and through these
// slots. Throws if it cannot.
std::vector<Timing> time_sends(Adapter& adapter, std::span<HostBuffer::Slot> slots, const Pin& pin);

} // namespace nagi::llc

// The record that Linux left for us, and the memory that is taken before there is an allocator.
#pragma once

#include <span>

#include "base/address.h"
#include "ihk/abi/boot.h"

namespace nagi {

template <class T = std::byte> T* direct(PhysAddr address)
{
    return reinterpret_cast<T*>(NAGI_DIRECT_MAP + raw(address));
}

// For a pointer into the direct map.
inline PhysAddr physical(const void* pointer)
{
    return PhysAddr{reinterpret_cast<uint64_t>(pointer) - NAGI_DIRECT_MAP};
}

extern nagi_boot* boot_record;
extern uint64_t boot_cycles;

inline std::span<nagi_chunk> chunks()
{
    return {direct<nagi_chunk>(PhysAddr{boot_record->chunks}), boot_record->chunk_count};
}

// Zeroed, contiguous and never given back. It comes from the node if that has any.
PhysAddr take_boot_memory(size_t size, unsigned node = 0);

// The architecture calls these in turn on each core: the first on a shared stack, the second on its own.
class Core;
Core& prepare_core(PhysAddr record, unsigned index);
[[noreturn]] void start_core(Core& core);

} // namespace nagi

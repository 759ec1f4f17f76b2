// The record that Linux left for us, and the direct map in which it lies.
#pragma once

#include <span>

#include "ihk/abi/boot.h"
#include "kernel/hal/paging.h"

namespace nagi {

template <class T = std::byte> T* direct(PhysAddr address)
{
    return reinterpret_cast<T*>(arch::direct_map_base + raw(address));
}

// For a pointer into the direct map.
inline PhysAddr physical(const void* pointer)
{
    return PhysAddr{reinterpret_cast<uint64_t>(pointer) - arch::direct_map_base};
}

inline nagi_boot* boot_record;
inline uint64_t boot_cycles;

inline bool is_on_card() { return NAGI_RUNS_CARDS && boot_record->crossing.linux_size != 0; }

// Whether a card reaches it over PCIe.
inline bool lies_across(PhysAddr address)
{
    return raw(address) - boot_record->crossing.linux_start < boot_record->crossing.linux_size;
}

inline std::span<nagi_chunk> chunks()
{
    return {direct<nagi_chunk>(PhysAddr{boot_record->chunks}), boot_record->chunk_count};
}

} // namespace nagi

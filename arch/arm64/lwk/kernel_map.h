// What the upper half has beside the direct map, which takes its first 128 TiB.
#pragma once

#include "kernel/hal/kernel_map.h"

namespace nagi::arch {

constexpr uint64_t stacks_base = 0xffff'c000'0000'0000;
constexpr uint64_t far_windows_base = 0xffff'e800'0000'0000;

// On each core, before it uses more than the image and the direct map. It leaves the driver's tables.
void load_kernel_map();

// At boot.
void prepare_kernel_range(uint64_t start, size_t size);

// Within a prepared range. Each core must flush the page before it uses the new mapping.
void map_kernel_page(uint64_t address, PhysAddr frame);
void unmap_kernel_page(uint64_t address);

} // namespace nagi::arch

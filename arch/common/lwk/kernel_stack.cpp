#include "arch/common/lwk/kernel_stack.h"

#include <bit>

#include "arch/this/lwk/kernel_map.h"
#include "kernel/hal/context.h"

namespace nagi::arch {
namespace {

// The cores' own stacks come first.
constexpr uint64_t thread_stacks_base = stacks_base + (uint64_t{1} << 30);
constexpr size_t slot_stride = std::bit_ceil(KernelStack::most_pages + 1) * page_size;

} // namespace

void KernelStack::prepare_slots(size_t count)
{
    prepare_kernel_range(thread_stacks_base, count * slot_stride);
}

void KernelStack::create(unsigned slot, std::span<const PhysAddr> pages)
{
    const uint64_t bottom = thread_stacks_base + slot * slot_stride + page_size;
    top_ = bottom + size;
    std::ranges::copy(pages, pages_.begin());
    for (size_t page = 0; page < pages.size(); page++)
        map_kernel_page(bottom + page * page_size, pages[page]);
}

KernelStack::~KernelStack()
{
    for (size_t page = 0, count = top_ != 0 ? Context::pages_needed() : 0; page < count; page++)
        unmap_kernel_page(top_ - size + page * page_size);
}

void KernelStack::flush() const
{
    for (size_t page = 0, count = Context::pages_needed(); page < count; page++)
        flush_page(top_ - size + page * page_size);
}

} // namespace nagi::arch

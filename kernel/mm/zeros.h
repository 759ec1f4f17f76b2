// Memory that has only been read takes no frame: all of it shows one page of zeros.
#pragma once

#include "kernel/hal/boot_memory.h"
#include "kernel/hal/paging.h"

namespace nagi::zeros {

inline PhysAddr page;

inline arch::Entry entry(PageSize size, Rights rights) { return arch::Entry::zero(page, size, rights); }

inline void set_up()
{
    page = take_boot_memory((arch::large_pages_are_runs ? 1 : 2) * page_size);
    if (arch::large_pages_are_runs)
        return;
    for (arch::EntrySlot& slot :
         std::span(direct<arch::EntrySlot>(page + page_size), arch::entries_per_table))
        slot.store(entry(PageSize::Small, {PROT_READ | PROT_EXEC}).runnable());
}

} // namespace nagi::zeros

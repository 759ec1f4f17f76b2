#include "kernel/mm/bad_memory.h"

#include "kernel/cpu/rendezvous.h"
#include "kernel/frames/hiding.h"
#include "kernel/hal/log.h"
#include "kernel/mm/address_space.h"

namespace nagi {
namespace {

// Nothing records who maps a frame, since only this needs to know. The driver empties the attachments.
template <class Visit> void for_each_mapping(PhysAddr page, Visit visit)
{
    AddressSpace::for_each_even_dying([&](AddressSpace& space) {
        const auto pages = space.pages.lock();
        if (const auto address = pages->address_of(page, Pages::Mirrored::Ignored))
            visit(*pages, *address);
        show_long_work();
    });
}

void take_from_programs(PhysAddr page, Frame& holder)
{
    bool is_in_parts = false;
    for_each_mapping(page, [&](Pages& pages, UserAddr address) {
        is_in_parts |= pages.table.find(address).size() == PageSize::Large && pages.isolate(address);
    });
    if (is_in_parts && holder.size == PageSize::Large)
        frames::split(holder);
    for_each_mapping(page, [](Pages& pages, UserAddr address) { pages.lose(address); });
}

void retire_alone(PhysAddr page)
{
    auto holder = frames::condemn(page);
    if (!holder)
        panic("memory that holds the LWK's own data has gone bad");
    if (Frame* const frame = holder.take())
        take_from_programs(page, *frame);
}

void retire_far_page_alone(unsigned job, FarAddr page)
{
    AddressSpace::for_each_even_dying([&](AddressSpace& space) {
        const auto pages = space.pages.lock();
        const auto address = space.job().index == job ? pages->address_of(page) : std::nullopt;
        if (address && (pages->table.find(*address).size() == PageSize::Small || pages->isolate(*address)))
            pages->lose(*address);
        show_long_work();
    });
}

} // namespace

void retire_page(PhysAddr page)
{
    frames::empty_cache();
    meet_all_cores();
    if (MemoryCore::current().index() == 0) {
        retire_alone(page);
        std::ignore = frames::hide_for_good(page); // If there is no memory for that, it is still not used.
    }
    meet_all_cores();
    arch::flush_all_pages();
}

void retire_far_page(uint64_t loan, size_t index)
{
    meet_all_cores();
    for (unsigned job = 0; job < boot_record->core_count && MemoryCore::current().index() == 0; job++) {
        if (const auto start = MemoryCore::at_index(job).far_tier.lock()->retire(loan))
            retire_far_page_alone(job, *start + index * page_size);
    }
    meet_all_cores();
}

} // namespace nagi

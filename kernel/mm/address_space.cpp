#include "kernel/mm/address_space.h"

#include "kernel/mm/allowance.h"
#include "kernel/mm/far/pager.h"
#include "kernel/mm/window.h"

namespace nagi {

Locked<AddressSpace::Registry>& AddressSpace::registry()
{
    static constinit Locked<Registry> all;
    return all;
}

Result<void> AddressSpace::open(UserAddr window_end)
{
    TRY(set_up(*pages.lock(), window_end));
    registry().lock()->living.push_back(registration_);
    return {};
}

Result<void> AddressSpace::set_up(Pages& own, UserAddr window_end)
{
    static constinit std::atomic<uint64_t> last_serial;
    TRY(own.table.create(record_.page_tables));
    own.regions.report_to(record_.regions);
    own.bounds = {UserAddr{NAGI_WINDOW_START}, window_end};
    record_.serial = ++last_serial;
    own.tlb.describe(own.table.root(), record_.serial);
    own.usage.report_to(record_, MemoryCore::at_index(job_.index).record().job_memory);
    tlb_ = &own.tlb;
    record_.page_table = raw(own.table.root());
    record_.allowance = record_.plenty = NAGI_UNLIMITED;
    if (!has_far_memory())
        return {};
    record_.is_watched = 1;
    own.far = &MemoryCore::at_index(job_.index).far_tier;
    if (!(job_.flags & NAGI_JOB_ONE_TABLE))
        TRY(own.tlb.core_tables.create(job_.cores, record_.page_tables));
    return {};
}

AddressSpace::Held AddressSpace::with_serial(uint64_t serial)
{
    Held found;
    for_each([&](AddressSpace& space) {
        if (space.record_.serial == serial) {
            space.hold();
            found.reset(&space);
        }
    });
    return found;
}

void AddressSpace::mark_dying()
{
    const auto all = registry().lock();
    all->living.remove(registration_);
    all->dying.push_back(registration_);
}

Result<void> AddressSpace::drain(nagi_frames& batch)
{
    window::free_batch(batch);
    if (holders_ > 0)
        return Errno::Again;
    {
        const auto locked = pages.lock();
        Removed removed;
        removed.seen = locked->withheld;
        locked->unmap(all_addresses, removed);
        window::fill_batch(batch, removed.seen);
        locked->withheld = removed.seen;
    }
    if (batch.count > 0)
        return Errno::Again;
    leave_registry();
    return {};
}

// Another space of the job takes over what is left of the discount, so that their sum stays true.
void AddressSpace::leave_registry()
{
    const auto all = registry().lock();
    all->dying.remove(registration_);
    for (const auto* list : {&all->living, &all->dying}) {
        for (Registration* heir = list->last(); heir && record_.discount != 0; heir = list->before(*heir)) {
            if (heir->space->job_.index == job_.index)
                std::atomic_ref(heir->space->record_.discount) += std::exchange(record_.discount, 0);
        }
    }
}

Policy AddressSpace::policy_of_running_thread() const
{
    const auto* const running = static_cast<const MemoryTask*>(Cpu::current().task);
    return running && &running->space() == this ? running->policy : Policy{};
}

Result<void> AddressSpace::resolve(MemoryTask& self, UserAddr address, Access access)
{
    const auto outcome = TRY(backing_for(address, access))->fault(self, address, access);
    return outcome.error() == Errno::Remote ? Errno::None : outcome.error(); // It has been replaced since.
}

// Where no region is, a stack may grow, or above the window the proxy may have memory.
Result<const Backing*> AddressSpace::backing_for(UserAddr address, Access access)
{
    const auto locked = pages.share();
    if (const Region* const region = locked->regions.tree().containing(address))
        return region->rights.allow(access) ? Result(region->backing) : Errno::Denied;
    const bool is_the_proxys = address >= locked->bounds.end && address < arch::user_limit;
    return &Backing::of(is_the_proxys ? NAGI_REGION_MIRROR : 0, job_);
}

[[gnu::noinline]] Result<void> AddressSpace::resolve_with_care(MemoryTask& self, UserAddr address,
                                                               Access access)
{
    TRY(allowance::secure_fault(self));
    if (has_far_memory())
        return pager::resolve(self, address, access);
    if (pages.share()->back_if_empty(address, access, self.policy))
        return {};
    return resolve(self, address, access);
}

Result<void> AddressSpace::handle_fault(MemoryTask& self, UserAddr address, Access access)
{
    self.count_fault();
    if (!is_watched() && pages.share()->back_if_empty(address, access, self.policy)) [[likely]]
        return {};
    return handle_rare_fault(self, address, access);
}

[[gnu::noinline]] Result<void> AddressSpace::handle_rare_fault(MemoryTask& self, UserAddr address,
                                                               Access access)
{
    if (const auto key = key_at(address); key && !arch::key_allows(*key, access))
        return Errno::KeyDenied;
    const auto outcome =
        is_watched() ? resolve_with_care(self, address, access) : resolve(self, address, access);
    if (outcome.error() != Errno::NoMemory)
        return outcome;

    // The access will be tried again. If memory is free elsewhere, only the process's own policy is at fault.
    if (!reclaim_untouched_pages())
        TRY(self.ask(NAGI_SHORTAGE, {frames::free_bytes(frames::nodes()) > 4 * large_page_size}));
    return {};
}

std::optional<unsigned> AddressSpace::key_at(UserAddr address)
{
    const auto locked = pages.share();
    const Region* const region = locked->regions.tree().containing(address);
    if (region)
        return region->rights.key();
    return address >= locked->bounds.end && address < arch::user_limit ? std::optional(0U) : std::nullopt;
}

size_t AddressSpace::shed(bool may_interrupt)
{
    size_t freed = pages.lock()->drop_untouched(all_addresses);
    if (!may_interrupt)
        return freed;
    if (const Held parent = parent_serial != 0 ? with_serial(parent_serial) : nullptr) {
        const auto older = parent->pages.lock();
        const auto own = pages.lock();
        freed += own->share_copies_with(*older);
        freed += older->share_copies_with(*own);
    }
    return freed + pages.lock()->drop_zeros();
}

bool reclaim_untouched_pages()
{
    size_t dropped = 0;
    AddressSpace::for_each([&](AddressSpace& space) {
        dropped += space.pages.lock()->drop_untouched(all_addresses);
        show_long_work();
    });
    return dropped > 0;
}

} // namespace nagi

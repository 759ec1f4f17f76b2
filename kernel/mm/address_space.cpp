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

// Serials are given in turn, so the ranks of a node each have a list to themselves.
AddressSpace::SerialList& AddressSpace::list_around(uint64_t serial)
{
    static constinit std::array<SerialList, NAGI_MAX_CPUS> lists;
    return lists[serial % lists.size()];
}

AddressSpace::AddressSpace(const Job& job)
    : job_(job), books_(record_, MemoryCore::at_index(job.index).record().job_memory)
{
}

Result<void> AddressSpace::open(UserAddr window_end)
{
    TRY(set_up(*pages.lock(), window_end));
    registration_.serial = record_.serial;
    registry().lock()->living.push_back(registration_);
    list_around(record_.serial).lock()->push_front(registration_);
    return {};
}

Result<void> AddressSpace::set_up(Pages& own, UserAddr window_end)
{
    static constinit std::atomic<uint64_t> last_serial;
    TRY(own.table.create(record_.page_tables, &own.tlb));
    own.regions.report_to(record_);
    record_.far_at = raw(physical(&own.far_bytes));
    own.bounds = {UserAddr{NAGI_WINDOW_START}, window_end};
    record_.serial = ++last_serial;
    own.tlb.describe(own.table.root(), record_.serial);
    own.usage.report_to(books_);
    tlb_ = &own.tlb;
    record_.page_table = raw(own.table.root());
    record_.allowance = record_.plenty = NAGI_UNLIMITED;
    if (!has_far_memory()) { // The pager needs the job's size as it is.
        books_.use_steps_for(MemoryCore::at_index(job_.index).frame_cache.node);
        return {};
    }
    record_.is_watched = 1;
    own.far = &MemoryCore::at_index(job_.index).far_tier;
    if (!(job_.flags & NAGI_JOB_ONE_TABLE))
        TRY(own.tlb.core_tables.create(job_.cores, record_.page_tables));
    return {};
}

AddressSpace::Held AddressSpace::with_serial(uint64_t serial)
{
    const auto list = list_around(serial).lock();
    for (const Registration& entry : *list) {
        if (entry.serial == serial) {
            entry.space->hold();
            return Held(entry.space);
        }
    }
    return nullptr;
}

void AddressSpace::mark_dying()
{
    list_around(record_.serial).lock()->remove(registration_);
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
        locked->dismantle(removed);
        window::fill_batch(batch, removed.seen);
        locked->withheld = removed.seen;
    }
    if (batch.count > 0)
        return Errno::Again;
    books_.report();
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
    const MemoryTask* const running = pages.unlocked().running_thread();
    return running ? running->policy : Policy{};
}

AddressSpace::Target AddressSpace::target_of(const Pages& locked, UserAddr address, Access access) const
{
    if (const Region* const region = locked.regions.tree().containing(address))
        return {region->backing, region->rights.key(), region->rights.allow(access)};
    if (address >= locked.bounds.end && address < arch::user_limit)
        return {&Backing::of(NAGI_REGION_MIRROR, job_), 0, true};
    return {&Backing::of(0, job_), std::nullopt, true};
}

Result<void> AddressSpace::fault_on(const Target& target, MemoryTask& self, UserAddr address, Access access)
{
    const auto outcome = target.is_allowed ? target.backing->fault(self, address, access) : Errno::Denied;
    return outcome.error() == Errno::Remote ? Errno::None : outcome.error(); // It has been replaced since.
}

Result<void> AddressSpace::resolve(MemoryTask& self, UserAddr address, Access access)
{
    const Target target = target_of(*pages.share(), address, access);
    return fault_on(target, self, address, access);
}

[[gnu::noinline]] Result<void> AddressSpace::resolve_with_care(MemoryTask& self, UserAddr address,
                                                               Access access)
{
    if (pages.bare_lock().has_leases()) // From before the limit came. What they have counted is due now.
        std::ignore = pages.lock();
    TRY(allowance::secure_fault(self));
    if (has_far_memory())
        return pager::resolve(self, address, access);
    if (pages.share()->back_if_empty(address, access, self.policy))
        return {};
    return resolve(self, address, access);
}

inline bool AddressSpace::back_by_lease(const MemoryTask& self, UserAddr address, Access access)
{
    const auto lease = MemoryCore::current().fault_lease.lock();
    if (lease->lock != &pages.bare_lock() ||
        !pages.unlocked().back_if_empty(address, access, self.policy, lease->usage)) [[unlikely]]
        return false;
    if (lease->usage.unpublished_frames() >= FaultLease::most_unpublished) [[unlikely]]
        lease->usage.publish();
    return true;
}

Result<void> AddressSpace::handle_fault(MemoryTask& self, UserAddr address, Access access)
{
    self.count_fault(address);
    if (!is_watched() && back_by_lease(self, address, access)) [[likely]]
        return {};
    return handle_rare_fault(self, address, access);
}

[[gnu::noinline]] Result<void> AddressSpace::handle_rare_fault(MemoryTask& self, UserAddr address,
                                                               Access access)
{
    Target target;
    {
        const auto shared = pages.share();
        target = target_of(*shared, address, access);
        const bool may_be_first_touch = target.is_allowed && !is_watched() && target.backing->has_frames &&
                                        shared->table.find(address).slot->load().empty();
        if (may_be_first_touch && shared->back_if_empty(address, access, self.policy)) {
            pages.bare_lock().grant_lease(shared->usage);
            return {};
        }
    }
    if (target.key && !arch::key_allows(*target.key, access))
        return Errno::KeyDenied;
    const auto outcome =
        is_watched() ? resolve_with_care(self, address, access) : fault_on(target, self, address, access);
    if (outcome.error() != Errno::NoMemory)
        return outcome;

    // The access will be tried again. If memory is free elsewhere, only the process's own policy is at fault.
    if (!reclaim_untouched_pages())
        TRY(self.ask(NAGI_SHORTAGE, {frames::free_bytes(frames::nodes()) > 4 * large_page_size}));
    return {};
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

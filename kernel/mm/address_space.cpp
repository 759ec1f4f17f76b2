#include "kernel/mm/address_space.h"

#include "kernel/mm/allowance.h"
#include "kernel/mm/far/pager.h"
#include "kernel/mm/window.h"
#include "kernel/offload/offload.h"

namespace nagi {

Locked<AddressSpace::Registry>& AddressSpace::registry()
{
    static constinit Locked<Registry> all;
    return all;
}

Result<AddressSpace*> AddressSpace::create(const Job& job, UserAddr window_end)
{
    static constinit std::atomic<uint64_t> last_serial;
    AddressSpace& space = *TRY(create_in_frame<AddressSpace>(job));
    const auto set_up = [&](Pages& pages) -> Result<void> {
        TRY(pages.table.create(space.record_.page_tables));
        pages.regions.report_to(space.record_.regions);
        pages.bounds = {UserAddr{NAGI_WINDOW_START}, window_end};
        space.record_.serial = ++last_serial;
        pages.tlb.describe(pages.table.root(), space.record_.serial);
        pages.usage.report_to(space.record_, Core::at_index(job.index).record().job_memory);
        space.tlb_ = &pages.tlb;
        space.record_.page_table = raw(pages.table.root());
        space.record_.allowance = space.record_.plenty = NAGI_UNLIMITED;
        if (!space.has_far_memory())
            return {};
        space.record_.is_watched = 1;
        pages.far = &Core::at_index(job.index).far.tier;
        if (!(job.flags & NAGI_JOB_ONE_TABLE))
            TRY(pages.tlb.core_tables.create(job.cores, space.record_.page_tables));
        return {};
    };
    if (const auto ready = set_up(*space.pages.lock()); !ready) {
        destroy_in_frame(space);
        return ready.error();
    }
    registry().lock()->living.push_back(space.registration_);
    return &space;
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

bool AddressSpace::add_thread(Thread& thread, const Thread* parent)
{
    const auto threads = threads_.lock();
    if (parent) // Under the lock, so that it misses no filter that is meant for all threads.
        thread.screen.inherit(parent->screen);
    threads->list.push_back(thread);
    return !threads->dying;
}

void AddressSpace::kill()
{
    {
        const auto all = registry().lock();
        all->living.remove(registration_);
        all->dying.push_back(registration_);
    }
    const auto threads = threads_.lock();
    threads->dying = true;
    for (Thread& thread : threads->list)
        thread.dismiss();
}

Result<void> AddressSpace::reap(nagi_frames& batch)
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
    destroy_in_frame(*this);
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
    const Thread* const running = Core::current().thread;
    return running && &running->space() == this ? running->policy : Policy{};
}

Result<void> AddressSpace::resolve(Thread& self, UserAddr address, Access access)
{
    if (const auto outcome = pages.lock()->resolve(address, access, self.policy);
        outcome.error() != Errno::Remote)
        return outcome;
    TRY(offload::ask(self, NAGI_RESOLVE, {raw(address), access == Access::Write}));
    const nagi_mirror_pages& mirrored = self.mailbox.payload.mirror;
    if (access == Access::Execute && !mirrored.executable)
        return Errno::Denied;
    return pages.lock()->install(mirrored);
}

[[gnu::noinline]] Result<void> AddressSpace::resolve_with_care(Thread& self, UserAddr address, Access access)
{
    TRY(allowance::secure_fault(self));
    if (has_far_memory())
        return pager::resolve(self, address, access);
    if (pages.share()->back_if_empty(address, access, self.policy))
        return {};
    return resolve(self, address, access);
}

Result<void> AddressSpace::handle_fault(Thread& self, UserAddr address, Access access)
{
    self.mailbox.faults++;
    if (!is_watched() && pages.share()->back_if_empty(address, access, self.policy)) [[likely]]
        return {};
    return handle_rare_fault(self, address, access);
}

[[gnu::noinline]] Result<void> AddressSpace::handle_rare_fault(Thread& self, UserAddr address, Access access)
{
    if (const auto key = key_at(address); key && !arch::key_allows(*key, access))
        return Errno::KeyDenied;
    const auto outcome =
        is_watched() ? resolve_with_care(self, address, access) : resolve(self, address, access);
    if (outcome.error() != Errno::NoMemory)
        return outcome;

    // The access will be tried again. If memory is free elsewhere, only the process's own policy is at fault.
    if (!reclaim_untouched_pages())
        TRY(offload::ask(self, NAGI_SHORTAGE, {frames::free_bytes(frames::nodes()) > 4 * large_page_size}));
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

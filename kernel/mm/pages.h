#pragma once

#include "kernel/hal/kernel_map.h"
#include "kernel/mm/page_table.h"
#include "kernel/mm/region_map.h"
#include "kernel/mm/region_names.h"
#include "kernel/mm/tlb.h"
#include "kernel/mm/usage.h"

namespace nagi {

class MemoryTask;

// An address space's regions and page table, which one spin lock guards. Nothing here waits for Linux.
// The const functions at most fill holes in the table, and cores that share the lock run them at once.
// Where a Removed is filled in, its unseen frames are freed here, and the caller withdraws the rest.
class Pages {
public:
    using Leaf = PageTable::Leaf;
    static constexpr size_t stack_guard_gap = 256 * page_size;

    RegionMap regions;
    PageTable table;
    Usage usage;
    Tlb tlb;
    Range bounds; // The window's. Above it is the proxy, which the program sees as mirrored memory.
    bool small_pages_only = false; // After PR_SET_THP_DISABLE.
    RegionNames names;
    FrameList withheld; // Seen by Linux, which can no longer be asked to let go. Freed with the space.

    // See window.h. While it is sparse, a stack grows only within the room, which has no holes.
    bool window_is_sparse = true;
    Range stack_room{};

    // It is odd while the proxy has lost a mapping whose region is still here.
    uint64_t replacements = 0;

    Locked<FarTier>* far = nullptr;
    size_t far_bytes = 0;

    // Faults (fault.cpp). Fault: nothing is mapped. Denied: the rights forbid it. Remote: it is mirrored.
    // BadMemory: the page is lost. Watched: see watch.h.
    Result<void> resolve(UserAddr address, Access access, const Policy& threads_policy);

    // The same for an access by Linux, which gets a page that is the process's own. So do the others in
    // `reach`, which lies around the address in one large page, if they are shared.
    Result<void> make_own(UserAddr address, Range reach, Access access, const Policy& threads_policy);

    // For a debugger, whatever the rights. The page is the process's own if it is to be written.
    Result<std::byte*> force(UserAddr address, Access access);

    // Instruction caches (code.cpp). These are for what a debugger has written, or may have.
    void note_patch(UserAddr address, std::span<const std::byte> bytes);
    void note_patches_in_window();

    // The commonest fault: the first touch of LWK memory. Gives Again for any other. With `counted`, it is
    // left to the caller to publish a small page.
    Result<void> back_if_empty(UserAddr address, Access access, const Policy& threads_policy) const;
    Result<void> back_if_empty(UserAddr address, Access access, const Policy& threads_policy,
                               Usage& counted) const;

    // Null if the core only serves an order for this address space.
    const MemoryTask* running_thread() const;

    // For a range that lies in one region and one large page. Spare pages are taken back in a shortage, and
    // so are those that are only read.
    enum class Need : uint8_t { Spare, ForReading, Firm };
    Result<void> fill_holes(Range range, const Region& region, const Policy& threads_policy, Need need) const;

    // Huge pages (huge.cpp). A range that wants one gives where it should come from.
    std::optional<unsigned> node_for_huge_page(Range huge, const Policy& threads_policy) const;
    Result<void> map_huge(Range huge, Frame& first, Need need);

    // Copying (copy.cpp). To unshare is for a range that lies in one region and one large page.
    Result<void> unshare(Range range, const Region& region, const Policy& threads_policy);

    // These give a page, or 2 MiB of small ones, a new frame. Busy if Linux has seen any of it.
    Result<void> relocate(Leaf leaf, Rights rights, Placement placement);
    Result<void> collapse(Range block, const Region& region, const Policy& threads_policy);

    // Far memory (far/transfer.cpp). A page that Linux has seen stays near. NoSpace: the tier is full.
    Result<void> page_out(Range range);
    void page_in(Range range, const Policy& threads_policy);

    // Lets the running core use the address. Again: the page does not allow the access.
    Result<void> show_to_core(UserAddr address, Access access);

    // The first 2 MiB that have any page and overlap the range, or nothing.
    Range first_block(Range range) const;

    // What goes next (far/eviction.cpp). Busy: Linux has seen too much. NoEntry: nothing can go.
    Result<void> evict();
    void evict_next(Range range);

    // Bad memory (loss.cpp). These search the whole table.
    enum class Mirrored : uint8_t { Counts, Ignored };
    std::optional<UserAddr> address_of(PhysAddr page, Mirrored mirrored) const;
    std::optional<UserAddr> address_of(FarAddr page) const;

    // Maps the large page around the address in small ones, and leaves its frame for the caller to split.
    // Returns false if that cannot be done or is not needed, and then the whole page has been given up.
    bool isolate(UserAddr address);

    // From now on an access to the page fails, unless it was never touched.
    void lose(UserAddr address);

    // userfaultfd (watched_pages.cpp). A guarded page can be read, but a write must wait for its watcher.
    std::optional<nagi_user_fault> user_fault(UserAddr address, Access access) const;
    uint64_t watchers_of(Range range) const; // A bit for each.
    Result<void> watch(Range range, nagi_watch wish);
    void forget_watcher(unsigned watcher);
    Result<void> guard(Range range, bool is_wanted);
    void lift_guards(Range range);
    Result<void> fill(UserAddr address, uint64_t how, const void* contents); // enum nagi_filling

    // The mirror (mirror.cpp).
    Result<void> install(const nagi_mirror_pages& lent, const uint64_t* list);
    void revoke(Range range);

    // Changes of layout (pages.cpp). Call prepare() first: it makes the range's ends the ends of pages.
    Result<void> prepare(Range range);
    Result<void> prepare_to_unmap(Range range);
    Result<void> cut(Range range); // Enough where no region changes.
    void discard(Range range, Removed& removed);
    void unmap(Range range, Removed& removed);
    void dismantle(Removed& removed); // At the end. The regions stay.
    void protect(Range range, const Attributes& attributes, Removed& removed);
    Result<void> move(Range from, UserAddr to, Removed& removed);
    size_t drop_untouched(Range range);
    bool may_grow(size_t bytes, const Attributes& attributes, const nagi_limits& limits) const;

    // What a process can do without (shedding.cpp). These interrupt its cores, and return the bytes freed.
    size_t drop_zeros();
    size_t share_copies_with(Pages& relative);

    // A watcher that only wants to hear of unmaps must ask for writes too. That is free until it guards a
    // page.
    bool is_watched_by_page(const Region& region) const { return region.has(watches_by_page_); }

    bool needs_small_pages(const Region& region) const
    {
        return region.has(NAGI_REGION_SMALL_PAGES | watches_by_page_) ||
               (small_pages_only && !region.has(NAGI_REGION_HUGETLB));
    }

    // For fork (fork.cpp). `alone` says that no other thread can touch a page meanwhile.
    Result<void> copy_to(Pages& child, bool alone);

private:
    Result<Region*> grow_stack(UserAddr address);
    Result<const Region*> find_region(UserAddr address, Access access);
    Result<void> back(Leaf hole, UserAddr address, const Region& region, const Policy& policy,
                      Need need) const;
    Result<void> back(Leaf hole, UserAddr address, const Region& region, const Policy& policy, Need need,
                      Usage& counted) const;
    Result<void> back_for_reading(Leaf hole, UserAddr address, const Region& region,
                                  const Policy& policy) const;
    void make_runnable(Leaf leaf);
    Result<void> bring_back(Leaf leaf, UserAddr address, const Policy& threads_policy);
    Result<void> replace_zeros(Leaf leaf, UserAddr address, const Region& region, const Policy& policy);
    Result<void> copy_on_write(UserAddr address, const Region& region, const Policy& threads_policy);
    bool deserves_large_page(Range large, const Region& region) const;
    Result<void> map_large(Leaf hole, UserAddr start, Rights rights, const Policy& policy, Need need) const;
    bool share_copy(Leaf own, Pages& relative);
    Result<void> map_copy(Range page, const Frame& source, Rights rights, Placement placement);
    Result<void> copy_in_pieces(Range large, const Frame& source, Rights rights, Placement placement);
    Result<void> split(Leaf large);
    void split_without_memory(Leaf large);
    Result<void> cut_at(UserAddr address);
    void stop_using_shares(Range range);
    void give_up(Entry entry, Range page, Removed& removed);
    void clear(Range range, Removed& removed);
    void settle(Removed& removed);
    Result<void> give_to_child(Pages& child, Leaf leaf, const Region& region);

    Result<void> fetch(Leaf leaf, const Region& region, const Policy& threads_policy,
                       arch::FarWindow& window);
    void drop_far(Entry entry, PageSize size);
    template <class Visit> void for_each_pageable(Range range, Visit visit) const
    {
        regions.for_each_with_frames(range, [&](const Region& region, Range part) {
            if (region.has(NAGI_REGION_LOCKED | NAGI_REGION_HUGETLB) || is_watched_by_page(region))
                return;
            table.for_each(part, [&](Leaf leaf) {
                if (leaf.slot->load().has_own_frame())
                    visit(leaf, region);
            });
        });
    }

    uint64_t revocations_ = 0;
    uint32_t watches_by_page_ = NAGI_REGION_WATCH_MISSING;
    bool has_been_in_fork_ = false; // Otherwise it shares no frame.
    UserAddr hand_{};               // Where the search for a block to evict goes on.
    bool asked_to_unsee_ = false;   // Since the hand last went round.
};

inline const Policy& policy_for(const Region& region, const Policy& threads_policy)
{
    return region.policy.is_default() ? threads_policy : region.policy;
}

inline Placement place(const Policy& policy, UserAddr address, PageSize size)
{
    return policy.place(address, size, MemoryCore::current().frame_cache.node);
}

// While this holds, memory is spent freely to save faults.
inline bool memory_is_plentiful(size_t after_taking = 0)
{
    return frames::free_bytes(frames::nodes()) > frames::total_bytes() / 4 + after_taking;
}

} // namespace nagi

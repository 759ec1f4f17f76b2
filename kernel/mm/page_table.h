#pragma once

#include "kernel/cpu/locked.h"
#include "kernel/frames/shares.h"
#include "kernel/hal/paging.h"

namespace nagi {

using arch::Entry;
using arch::EntrySlot;

class Tlb;

constexpr Range all_addresses{UserAddr{0}, UserAddr{uint64_t{1} << NAGI_USER_BITS}};

constexpr PageSize size_of(Range page)
{
    return page.size() == page_size ? PageSize::Small : PageSize::Large;
}

// What was taken out of a page table, and is not yet free.
struct Removed {
    FrameList unseen;          // Free once no TLB has them.
    FrameList seen;            // Free once Linux has let go of them too.
    Range stale{};             // What a TLB may still hold.
    Range shown{};             // What the window may still show.
    size_t left_to_others = 0; // Bytes that were shared, and stay in use.
    bool has_tables = false;

    void mark_stale(Range range) { stale = joined(stale, range); }
    void mark_shown(Range range) { shown = joined(shown, range); }

    // Gives up the table's share in a frame of the LWK's.
    void take(Entry entry, Range range)
    {
        Frame& frame = Frame::at(entry.address());
        if (entry.is_seen()) [[unlikely]] {
            seen.push(frame);
            mark_shown(range);
        } else if (!entry.is_shared()) {
            unseen.push(frame);
        } else {
            left_to_others += shares::drop(frame, size_of(range), unseen);
        }
    }

private:
    static Range joined(Range old, Range added)
    {
        return old.empty() ? added : Range{std::min(old.start, added.start), std::max(old.end, added.end)};
    }
};

// The program's half of the translation. The hardware and the driver set bits in it at any time, and cores
// that share its lock may fill empty entries at once.
//
// A huge page is many large frames under one entry. It can be read, but must be demoted before any change.
//
// Where a large page is a run of entries, a block has no table of its own. Its part of the table above serves
// as one for as long as it has a small page.
class PageTable {
public:
    struct Leaf {
        EntrySlot* slot;
        Range range;
        PageSize size() const { return size_of(range); }
    };

    // What stands for 2 MiB: one slot, or those of its small pages if they have no table of their own.
    struct Block {
        std::span<EntrySlot> slots;
        Range range;
        bool empty() const { return slots.size() == 1 && slots[0].load().empty(); }
    };

    // Keeps the count of its tables' bytes up to date. Without a TLB, no page may change its size.
    Result<void> create(__u64& size, Tlb* tlb = nullptr);
    PageTable() = default;
    PageTable(const PageTable&) = delete;
    ~PageTable();

    PhysAddr root() const { return physical(root_); }

    // The entry that maps the address, or else the empty one at which a walk ends. The range is its reach.
    Leaf find(UserAddr address) const { return find<0>(address); }

    // The same, but a table of small pages is not entered.
    Block find_block(UserAddr address) const
    {
        const auto [slot, range] = find<1>(address);
        const bool is_spread =
            holds_runs(1) && range.size() == large_page_size && leads_on(*slot, slot->load(), 1);
        return {{slot, is_spread ? pages_per_large_page : 1}, range};
    }

    // The slot for a page of that size, with the tables above it. Again: a larger page is in the way.
    Result<EntrySlot*> prepare(UserAddr address, PageSize size) const
    {
        return prepare(address, size == PageSize::Large ? 1 : 0);
    }

    // Visits each page that overlaps the range.
    template <class Visit> void for_each(Range range, Visit&& visit) const
    {
        if (!range.empty())
            walk<arch::top_level>(root_, range, visit);
    }

    // Maps a large page with small entries instead. Its frame is the caller's to split.
    Result<void> split(Leaf large);
    void split(Leaf large, const Frame& table); // Not for a run.

    // Maps the large frames that start with this one as a huge page. Exists: something is mapped there.
    Result<void> map_huge(UserAddr start, Frame& first, Entry entry);

    // Maps the huge pages that overlap the range as large ones instead.
    enum class Which : uint8_t { All, Untouched, Seen };
    void demote(Range range, Which which = Which::All)
    {
        if (huge_count_ != 0) [[unlikely]]
            demote_each(range, which);
    }

    // For a table that has been taken out of its slot.
    void retire(Entry table, Range served, Removed& removed) const
    {
        removed.take(table, served);
        removed.has_tables = true;
        count_tables(-1);
    }

    // Removes the tables that serve `range` and lie wholly in `hole`, which maps nothing.
    void prune(Range range, Range hole, Removed& removed)
    {
        prune(root_, arch::top_level, range, hole, removed);
    }

    // For when nothing else reads or changes it any more. Visits each page, and retires all tables but the
    // root.
    template <class Visit> void dismantle(Removed& removed, Visit&& visit)
    {
        demote(all_addresses);
        dismantle<arch::top_level>(root_, all_addresses, removed, visit);
    }

private:
    static constexpr int huge_level = 2;

    static constexpr bool holds_runs(int level) { return arch::large_pages_are_runs && level == 1; }
    static constexpr size_t slots_at(int level) { return holds_runs(level) ? pages_per_large_page : 1; }

    // These three take a slot and what was loaded from it.
    static bool leads_on(const EntrySlot& slot, Entry entry, int level)
    {
        const auto is_used = [](const EntrySlot& each) { return !each.load().empty(); };
        return holds_runs(level) ? !entry.is_run() && std::any_of(&slot, &slot + slots_at(level), is_used)
                                 : entry.is_table();
    }

    static bool is_unused(const EntrySlot& slot, Entry entry, int level)
    {
        return entry.empty() && !(holds_runs(level) && leads_on(slot, entry, level));
    }

    static EntrySlot* below(EntrySlot& slot, Entry entry, int level)
    {
        return holds_runs(level) ? &slot : direct<EntrySlot>(entry.address());
    }

    template <int last_level> Leaf find(UserAddr address) const
    {
        EntrySlot* table = root_;
        for (int level = arch::top_level;; level--) {
            EntrySlot& slot = table[arch::index_at(level, address)];
            const Entry entry = slot.load();
            if (level == last_level || !leads_on(slot, entry, level))
                return {&slot, Range::around(address, arch::reach_at(level))};
            table = below(slot, entry, level);
        }
    }

    // Most of a table is empty. Gives how many slots after an empty one can be passed over with it.
    static size_t empty_after(const EntrySlot* slot, const EntrySlot* table)
    {
        constexpr size_t group = 16;
        if ((slot - table) % group != 0)
            return 0;
        uint64_t bits = 0;
#pragma GCC unroll 16
        for (size_t index = 0; index < group; index++)
            bits |= slot[index].load().bits();
        return bits == 0 ? group - 1 : 0;
    }

    template <int level, class Visit> static void walk(EntrySlot* table, Range range, Visit& visit)
    {
        constexpr size_t reach = arch::reach_at(level);
        EntrySlot* slot = &table[arch::index_at(level, range.start)];
        for (UserAddr at = align_down(range.start, reach); at < range.end;
             at += reach, slot += slots_at(level)) {
            const Entry entry = slot->load();
            if (is_unused(*slot, entry, level)) {
                const size_t skipped = holds_runs(level) ? 0 : empty_after(slot, table);
                at += skipped * reach;
                slot += skipped;
                continue;
            }
            if (level == 1 && range.size() > reach)
                show_long_work();
            if constexpr (level > 0) {
                if (leads_on(*slot, entry, level)) {
                    walk<level - 1>(below(*slot, entry, level), range & Range::at(at, reach), visit);
                    continue;
                }
            }
            if constexpr (level <= huge_level)
                visit(Leaf{slot, Range::at(at, reach)});
        }
    }

    template <int level, class Visit>
    void dismantle(EntrySlot* table, Range range, Removed& removed, Visit& visit)
    {
        constexpr size_t reach = arch::reach_at(level);
        for (size_t index = 0; index < range.size() / reach; index++) {
            EntrySlot& slot = table[index * slots_at(level)];
            const Entry entry = slot.load();
            if (is_unused(slot, entry, level)) {
                index += holds_runs(level) ? 0 : empty_after(&slot, table);
                continue;
            }
            const Range served = Range::at(range.start + index * reach, reach);
            if constexpr (holds_runs(level)) {
                if (!entry.is_run()) {
                    dismantle<0>(&slot, served, removed, visit);
                    continue;
                }
            } else if constexpr (level > 0) {
                slot.store({});
                show_long_work();
                if (entry.is_table()) {
                    dismantle<level - 1>(direct<EntrySlot>(entry.address()), served, removed, visit);
                    retire(entry, served, removed);
                    removed.mark_stale(served);
                    continue;
                }
            }
            visit(entry, served);
        }
    }

    Result<EntrySlot*> prepare(UserAddr address, int leaf_level) const;
    Entry take_for_resizing(Leaf leaf) const;
    void spread(Leaf large, EntrySlot* parts) const;
    void demote_each(Range range, Which which);
    void count_tables(int change) const { std::atomic_ref(*size_) += change * page_size; }
    void prune(EntrySlot* table, int level, Range range, Range hole, Removed& removed);

    EntrySlot* root_ = nullptr;
    __u64* size_ = nullptr;
    Tlb* tlb_ = nullptr;
    size_t huge_count_ = 0;
};

} // namespace nagi

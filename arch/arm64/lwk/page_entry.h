#pragma once

#include <type_traits>

#include "arch/arm64/lwk/run_slot.h"
#include "arch/arm64/page_bits.h"
#include "arch/common/lwk/entry_marks.h"
#include "base/rights.h"

namespace nagi::arch {

constexpr bool large_pages_are_runs = NAGI_PTE_RUN != 0, breaks_before_making = true;

// With TCR_EL1.DS, the lower half has a level above the tree, and no entry has bits for shareability.
inline bool has_extra_level = false;
inline uint64_t in_format(uint64_t bits) { return has_extra_level ? bits & ~NAGI_PTE_COHERENT : bits; }

// The tree has four levels with either granule. With 64 KiB, the lowest two lie in one table.
constexpr int top_level = 3;
constexpr size_t entries_per_table = page_size / sizeof(uint64_t);

constexpr size_t reach_at(int level)
{
    return level == 0   ? page_size
           : level == 1 ? large_page_size
           : level == 2 ? huge_page_size
                        : huge_page_size * entries_per_table;
}

constexpr size_t index_at(int level, UserAddr address)
{
    const uint64_t reach = level == top_level ? uint64_t{1} << NAGI_USER_BITS : reach_at(level + 1);
    const size_t index = raw(address) % reach / reach_at(level);
    return large_pages_are_runs && level == 1 ? index * pages_per_large_page : index;
}

constexpr Marks marks{.address = NAGI_PTE_ADDRESS,
                      .accessed = NAGI_PTE_ACCESSED,
                      .aged = NAGI_PTE_AGED,
                      .seen = NAGI_PTE_SEEN,
                      .mirror = NAGI_PTE_MIRROR,
                      .shared = NAGI_PTE_SHARED,
                      .zero = NAGI_PTE_ZERO,
                      .guarded = NAGI_PTE_GUARDED,
                      .saved = NAGI_PTE_SAVED,
                      .far = NAGI_PTE_FAR,
                      .lost = NAGI_PTE_LOST};

// A page with no rights keeps its entry, without the present bit. One with any right can be read, since PAN
// would not cover a page that can only be run.
//
// A writable page is read-only until it is dirty. The first write changes that, in hardware or by a fault.
// The LWK's own memory does not run, whatever its rights, until it has been made runnable().
class Entry : public MarkedEntry<Entry, marks> {
public:
    using MarkedEntry::MarkedEntry;

    static Entry table(PhysAddr address) { return Entry(raw(address) | table_bits | NAGI_PTE_ACCESSED); }

    static Entry page(PhysAddr address, PageSize size, Rights rights)
    {
        return Entry(raw(address) | shape(size) | in_format(program_bits)).with_rights(rights);
    }

    static Entry huge(PhysAddr address, Rights rights)
    {
        return Entry(raw(address) | in_format(program_bits)).with_rights(rights);
    }

    static Entry mirror(PhysAddr address, Rights rights, uint64_t cache_mode)
    {
        return borrowed(address, PageSize::Small, rights, cache_mode);
    }

    static Entry large_mirror(PhysAddr address, Rights rights)
    {
        return borrowed(address, PageSize::Large, rights, NAGI_PTE_TYPE(NAGI_MEMORY_NORMAL));
    }

    static Entry across(PhysAddr address, Rights rights)
    {
        return mirror(address, rights, NAGI_PTE_TYPE(NAGI_MEMORY_DEVICE));
    }

    // `zeros` is a page of them. A run repeats it, or else the table in the next page does.
    static Entry zero(PhysAddr zeros, PageSize size, Rights rights)
    {
        const uint64_t repeated = large_pages_are_runs ? NAGI_PTE_RUN : page_size;
        return Entry((raw(zeros) + (size == PageSize::Large ? repeated : 0)) | NAGI_PTE_NOT_BLOCK |
                     in_format(program_bits) | NAGI_PTE_ACCESSED | NAGI_PTE_SHARED | NAGI_PTE_ZERO)
            .with_rights(rights);
    }

    static Entry far(FarAddr address, PageSize size)
    {
        return Entry(raw(address) | NAGI_PTE_FAR | shape(size));
    }
    static Entry lost(PageSize size) { return Entry(NAGI_PTE_LOST | shape(size)); }

    FarAddr far_address() const { return FarAddr{raw(address())}; }
    bool is_table() const { return (bits_ & (table_bits | NAGI_PTE_NO_LWK_EXECUTE)) == table_bits; }
    bool is_run() const { return has(NAGI_PTE_RUN); }
    bool takes_writes_across() const { return false; }
    unsigned key() const { return 0; }
    bool has_checks_of(Rights rights) const
    {
        return has(NAGI_PTE_BRANCH_TARGETS) == rights.checks_branches();
    }

    // Likely to be zeros or a copy. It is no proof, for Linux's writes and other processes' set no bit.
    bool seems_unwritten() const { return !is_dirty() && !has(NAGI_PTE_SAVED); }
    bool is_as_saved() const { return has(NAGI_PTE_SAVED) && !is_dirty() && !is_seen(); }

    bool allows(Access access) const
    {
        return has(NAGI_PTE_PRESENT) && (access != Access::Write || has(NAGI_PTE_WRITABLE)) &&
               (access != Access::Execute || !has(NAGI_PTE_NO_USER_EXECUTE));
    }

    Entry with_rights(Rights rights) const
    {
        const bool writable = rights.writable() && !has(NAGI_PTE_SHARED | NAGI_PTE_GUARDED);
        return changed(NAGI_PTE_PRESENT | NAGI_PTE_WRITABLE | NAGI_PTE_BRANCH_TARGETS,
                       (rights.none() ? 0 : NAGI_PTE_PRESENT) | (writable ? NAGI_PTE_WRITABLE : 0) |
                           (rights.checks_branches() && !is_zero() ? NAGI_PTE_BRANCH_TARGETS : 0) |
                           (rights.executable() ? 0 : no_execute));
    }

    Entry runnable() const { return Entry(bits_ & ~no_execute); }
    Entry written() const { return changed(0, NAGI_PTE_ACCESSED | NAGI_PTE_DIRTY); }
    Entry guarded() const { return changed(NAGI_PTE_WRITABLE, NAGI_PTE_GUARDED); }
    Entry saved() const { return changed(NAGI_PTE_DIRTY, NAGI_PTE_SAVED); }
    Entry shared() const { return changed(NAGI_PTE_WRITABLE, NAGI_PTE_SHARED); }
    Entry owned(Rights rights) const { return Entry(bits_ & ~NAGI_PTE_SHARED).with_rights(rights).touched(); }

    // No walk marks a table. So its entry is made to fault, and whoever uses it must store it again.
    Entry aged() const
    {
        return Entry((bits_ & ~(NAGI_PTE_ACCESSED | (is_table() ? NAGI_PTE_PRESENT : 0))) | NAGI_PTE_AGED);
    }

    Entry part(size_t page) const
    {
        if (is_zero())
            return Entry(large_pages_are_runs ? bits_ & ~NAGI_PTE_RUN : bits_ - page_size);
        return Entry(((bits_ & ~shape(PageSize::Large)) | NAGI_PTE_NOT_BLOCK) + page * page_size);
    }

    Entry large_part(size_t page) const
    {
        return Entry((bits_ | shape(PageSize::Large)) + page * large_page_size);
    }

    // For RunSlot.
    Entry member(size_t page) const
    {
        return Entry(is_run() && !is_zero() ? bits_ + page * page_size : bits_);
    }
    Entry with_marks_of(Entry member) const
    {
        const Entry marked(bits_ | (member.bits_ & (NAGI_PTE_ACCESSED | NAGI_PTE_SEEN)));
        return member.is_dirty() && !is_dirty() ? marked.changed(0, NAGI_PTE_DIRTY) : marked;
    }

private:
    static constexpr uint64_t table_bits = NAGI_PTE_PRESENT | NAGI_PTE_NOT_BLOCK;
    static constexpr uint64_t no_execute = NAGI_PTE_NO_USER_EXECUTE | NAGI_PTE_NO_EXECUTE_BELOW;
    static constexpr uint64_t program_bits =
        NAGI_PTE_USER | NAGI_PTE_COHERENT | NAGI_PTE_NOT_GLOBAL | NAGI_PTE_NO_LWK_EXECUTE | no_execute;

    static constexpr uint64_t shape(PageSize size)
    {
        const uint64_t run = NAGI_PTE_NOT_BLOCK | NAGI_PTE_RUN | NAGI_PTE_CONTIGUOUS;
        return size == PageSize::Small ? NAGI_PTE_NOT_BLOCK : large_pages_are_runs ? run : 0;
    }

    // Linux has made its pages fit to run as it mapped them. A fetch from a device may come by speculation.
    static Entry borrowed(PhysAddr address, PageSize size, Rights rights, uint64_t type)
    {
        const Entry entry(page(address, size, rights).bits_ | NAGI_PTE_MIRROR | type);
        return rights.executable() && type == NAGI_PTE_TYPE(NAGI_MEMORY_NORMAL) ? entry.runnable() : entry;
    }

    bool is_dirty() const
    {
        return has(NAGI_PTE_DIRTY) || (bits_ & (NAGI_PTE_WRITABLE | NAGI_PTE_READ_ONLY)) == NAGI_PTE_WRITABLE;
    }

    // Keeps the dirty state, which the hardware notes only in the right to write.
    Entry changed(uint64_t cleared, uint64_t set) const
    {
        constexpr uint64_t open = NAGI_PTE_WRITABLE | NAGI_PTE_DIRTY;
        const uint64_t bits = ((bits_ | (is_dirty() ? NAGI_PTE_DIRTY : 0)) & ~cleared) | set;
        return Entry((bits & open) == open ? bits & ~NAGI_PTE_READ_ONLY : bits | NAGI_PTE_READ_ONLY);
    }
};

using EntrySlot = std::conditional_t<large_pages_are_runs, RunSlot<Entry>, EntryWord<Entry>>;

// Does for an access what a CPU does that keeps the accessed and dirty states itself, and like that needs no
// lock. Returns false if the entry forbids the access.
inline bool note_use(EntryWord<Entry>& word, Access access)
{
    const auto used = [access](Entry entry) {
        return !entry.allows(access) ? entry : access == Access::Write ? entry.written() : entry.touched();
    };
    return word.update(used).allows(access);
}

} // namespace nagi::arch

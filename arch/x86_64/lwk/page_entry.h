#pragma once

#include "arch/common/lwk/entry_marks.h"
#include "arch/x86_64/page_bits.h"
#include "base/rights.h"

namespace nagi::arch {

constexpr int top_level = NAGI_PAGE_LEVELS - 1;
constexpr size_t entries_per_table = 512;
constexpr size_t reach_at(int level) { return page_size << 9 * level; }
constexpr size_t index_at(int level, UserAddr address) { return raw(address) >> (12 + 9 * level) & 511; }
constexpr bool large_pages_are_runs = false, breaks_before_making = false;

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

// A page with no rights keeps its entry, without the present bit.
//
// A CPU with the L1 terminal fault reads the address in such an entry all the same. So an entry without a
// frame has the high bits of its address inverted, and points above all memory.
class Entry : public MarkedEntry<Entry, marks> {
public:
    using MarkedEntry::MarkedEntry;

    static Entry table(PhysAddr address)
    {
        return Entry(raw(address) | NAGI_PTE_PRESENT | NAGI_PTE_WRITABLE | NAGI_PTE_USER | NAGI_PTE_ACCESSED);
    }

    static Entry page(PhysAddr address, PageSize size, Rights rights)
    {
        const uint64_t large = size == PageSize::Large ? NAGI_PTE_LARGE : 0;
        return Entry(raw(address) | large | NAGI_PTE_USER).with_rights(rights);
    }

    static Entry huge(PhysAddr address, Rights rights) { return page(address, PageSize::Large, rights); }

    static Entry mirror(PhysAddr address, Rights rights, uint64_t cache_mode)
    {
        return Entry(page(address, PageSize::Small, rights).bits_ | NAGI_PTE_MIRROR | cache_mode);
    }

    // A page on the other side of PCIe. No cache may have it, and each write faults.
    static Entry across(PhysAddr address, Rights rights)
    {
        return mirror(address, rights.without_write(),
                      NAGI_PTE_UNCACHED | (rights.writable() ? NAGI_PTE_ACROSS : 0));
    }

    static Entry large_mirror(PhysAddr address, Rights rights)
    {
        return Entry(page(address, PageSize::Large, rights).bits_ | NAGI_PTE_MIRROR);
    }

    // `zeros` is a page of them. The next page is a table that repeats it, and stands for a large page.
    static Entry zero(PhysAddr zeros, PageSize size, Rights rights)
    {
        const PhysAddr address = size == PageSize::Large ? zeros + page_size : zeros;
        return Entry(raw(address) | NAGI_PTE_USER | NAGI_PTE_ACCESSED | NAGI_PTE_SHARED | NAGI_PTE_ZERO)
            .with_rights(rights);
    }

    static Entry far(FarAddr address, PageSize size)
    {
        return without_frame(raw(address) | NAGI_PTE_FAR, size);
    }

    static Entry lost(PageSize size) { return without_frame(NAGI_PTE_LOST, size); }

    FarAddr far_address() const { return FarAddr{(bits_ ^ inverted) & NAGI_PTE_ADDRESS}; }
    bool is_table() const
    {
        return (bits_ & (NAGI_PTE_PRESENT | NAGI_PTE_LARGE | NAGI_PTE_SHARED)) == NAGI_PTE_PRESENT;
    }
    bool takes_writes_across() const { return has(NAGI_PTE_ACROSS); }
    unsigned key() const { return (bits_ & NAGI_PTE_KEY) >> NAGI_PTE_KEY_SHIFT; }
    bool has_checks_of(Rights rights) const { return key() == rights.key(); }
    bool is_run() const { return false; }

    // Likely to be zeros or a copy. It is no proof, for Linux's writes and other processes' set no bit.
    bool seems_unwritten() const { return !has(NAGI_PTE_DIRTY | NAGI_PTE_SAVED); }
    bool is_as_saved() const
    {
        return (bits_ & (NAGI_PTE_SAVED | NAGI_PTE_DIRTY | NAGI_PTE_SEEN)) == NAGI_PTE_SAVED;
    }

    bool allows(Access access) const
    {
        return has(NAGI_PTE_PRESENT) && (access != Access::Write || has(NAGI_PTE_WRITABLE)) &&
               (access != Access::Execute || !has(NAGI_PTE_NO_EXECUTE));
    }

    Entry with_rights(Rights rights) const
    {
        return Entry((bits_ & ~(NAGI_PTE_PRESENT | NAGI_PTE_WRITABLE | NAGI_PTE_NO_EXECUTE | NAGI_PTE_KEY)) |
                     uint64_t{rights.key()} << NAGI_PTE_KEY_SHIFT | (rights.none() ? 0 : NAGI_PTE_PRESENT) |
                     (rights.writable() && !has(NAGI_PTE_SHARED | NAGI_PTE_GUARDED) ? NAGI_PTE_WRITABLE : 0) |
                     (rights.executable() ? 0 : NAGI_PTE_NO_EXECUTE));
    }

    Entry runnable() const { return *this; }
    Entry written() const { return Entry(bits_ | NAGI_PTE_ACCESSED | NAGI_PTE_DIRTY); }
    Entry aged() const { return Entry((bits_ & ~NAGI_PTE_ACCESSED) | NAGI_PTE_AGED); }
    Entry guarded() const { return Entry((bits_ | NAGI_PTE_GUARDED) & ~NAGI_PTE_WRITABLE); }
    Entry saved() const { return Entry((bits_ & ~NAGI_PTE_DIRTY) | NAGI_PTE_SAVED); }
    Entry shared() const { return Entry((bits_ | NAGI_PTE_SHARED) & ~NAGI_PTE_WRITABLE); }
    Entry part(size_t page) const
    {
        return Entry(is_zero() ? bits_ - page_size : (bits_ & ~NAGI_PTE_LARGE) + page * page_size);
    }
    Entry owned(Rights rights) const { return Entry(bits_ & ~NAGI_PTE_SHARED).with_rights(rights).touched(); }
    Entry large_part(size_t page) const { return Entry(bits_ + page * large_page_size); }

private:
    static constexpr uint64_t inverted = align_down(NAGI_PTE_ADDRESS, large_page_size);

    static Entry without_frame(uint64_t bits, PageSize size)
    {
        return Entry((bits ^ inverted) | (size == PageSize::Large ? NAGI_PTE_LARGE : 0));
    }
};

using EntrySlot = EntryWord<Entry>;

} // namespace nagi::arch

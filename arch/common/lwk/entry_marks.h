// What a page table entry says of a page on every CPU, and the word that holds one.
#pragma once

#include <atomic>

#include "base/address.h"

namespace nagi::arch {

// Where a CPU's entries have these. Its page_bits.h says what they mean.
struct Marks {
    uint64_t address, accessed, aged, seen, mirror, shared, zero, guarded, saved, far, lost;
};

template <class Entry, Marks marks> class MarkedEntry {
public:
    MarkedEntry() = default;
    explicit MarkedEntry(uint64_t bits) : bits_(bits) {}

    uint64_t bits() const { return bits_; }
    PhysAddr address() const { return PhysAddr{bits_ & marks.address}; }
    bool empty() const { return bits_ == 0; }
    bool is_zero() const { return has(marks.zero); }
    bool is_seen() const { return has(marks.seen); }
    bool is_mirror() const { return has(marks.mirror); }
    bool is_shared() const { return has(marks.shared); }
    bool is_guarded() const { return has(marks.guarded); }
    bool is_far() const { return has(marks.far); }
    bool is_lost() const { return has(marks.lost); }
    bool is_far_or_lost() const { return has(marks.far | marks.lost); }
    bool has_own_frame() const
    {
        return !empty() && !has(marks.mirror | marks.far | marks.lost | marks.zero);
    }

    // No CPU caches an entry before its accessed bit is set.
    bool may_be_cached() const { return has(marks.accessed); }
    bool is_referenced() const { return has(marks.accessed | marks.seen); }

    // Backed ahead of use, and still all zeros.
    bool is_untouched() const
    {
        return !has(marks.accessed | marks.aged | marks.seen | marks.mirror | marks.far | marks.lost);
    }

    Entry at(PhysAddr address) const { return Entry((bits_ & ~marks.address) | raw(address)); }
    Entry touched() const { return Entry(bits_ | marks.accessed); }
    Entry unguarded() const { return Entry(bits_ & ~marks.guarded); }
    Entry unsaved() const { return Entry(bits_ & ~marks.saved); }
    Entry seen() const { return Entry(bits_ | marks.seen); }
    Entry unseen() const { return Entry(bits_ & ~marks.seen).unsaved().touched(); }

protected:
    bool has(uint64_t any_of) const { return (bits_ & any_of) != 0; }

    uint64_t bits_ = 0;
};

// Returns the old entry.
template <class Slot, class Change> auto update_slot(Slot& slot, Change change)
{
    for (;;) {
        const auto old = slot.load();
        if (slot.replace(old, change(old)))
            return old;
    }
}

template <class Entry> class EntryWord {
public:
    Entry load() const { return Entry(bits_.load(std::memory_order_relaxed)); }

    // Only where no one else can be setting bits: the entry is empty or shared, or has them all.
    void store(Entry entry) { bits_.store(entry.bits(), std::memory_order_release); }

    Entry exchange(Entry entry) { return Entry(bits_.exchange(entry.bits())); }

    bool replace(Entry expected, Entry entry)
    {
        uint64_t bits = expected.bits();
        return bits_.compare_exchange_strong(bits, entry.bits());
    }

    template <class Change> Entry update(Change change) { return update_slot(*this, change); }

private:
    std::atomic<uint64_t> bits_;
};

} // namespace nagi::arch

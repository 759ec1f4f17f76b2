#pragma once

#include <span>

#include "arch/common/lwk/entry_marks.h"

namespace nagi::arch {

// A slot of a table in which a large page is a run of entries. The run's first slot stands for all of it.
//
// The hardware and the driver mark whichever entry they use, so a run's marks are the sum of its members'.
// Any core may fill an empty run. All other changes need the table's lock to themselves.
template <class Entry> class RunSlot {
public:
    Entry load() const
    {
        const Entry entry = word_.load();
        return entry.is_run() ? gather([](Word& word) { return word.load(); }) : entry;
    }

    // A run may take the place of small pages only by replace().
    void store(Entry entry)
    {
        if (!entry.is_run() && !word_.load().is_run())
            return word_.store(entry);
        for (size_t page = 0; Word & word : run())
            word.store(entry.member(page++));
    }

    Entry exchange(Entry entry)
    {
        if (!entry.is_run() && !word_.load().is_run())
            return word_.exchange(entry);
        const Entry old = take();
        store(entry);
        return old;
    }

    // Whoever meets the run while it is out waits for the lock, and then tries again.
    bool replace(Entry expected, Entry entry)
    {
        if (!expected.is_run())
            return entry.is_run() ? fill(entry) : word_.replace(expected, entry);
        if (entry.bits() == expected.bits())
            return true;
        const Entry found = take();
        const bool is_as_expected = found.bits() == expected.bits();
        store(is_as_expected ? entry : found);
        return is_as_expected;
    }

    template <class Change> Entry update(Change change) { return update_slot(*this, change); }

private:
    using Word = EntryWord<Entry>;

    std::span<Word, pages_per_large_page> run() const
    {
        const uint64_t first =
            align_down(reinterpret_cast<uint64_t>(this), pages_per_large_page * sizeof(Word));
        return std::span<Word, pages_per_large_page>(reinterpret_cast<Word*>(first), pages_per_large_page);
    }

    template <class Read> Entry gather(Read read) const
    {
        Entry whole = read(run().front());
        for (Word& word : run().subspan(1))
            whole = whole.with_marks_of(read(word));
        return whole;
    }

    Entry take()
    {
        return gather([](Word& word) { return word.exchange({}); });
    }

    // Another core may be putting a small page among these. So each is claimed before any is of use.
    bool fill(Entry entry)
    {
        for (size_t claimed = 0; Word & word : run()) {
            if (!word.replace({}, Entry::lost(PageSize::Small))) {
                for (Word& own : run().first(claimed))
                    own.store({});
                return false;
            }
            claimed++;
        }
        store(entry);
        return true;
    }

    Word word_;
};

} // namespace nagi::arch

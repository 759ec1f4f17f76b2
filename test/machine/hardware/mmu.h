// One core's walks of the page table, and what it keeps of them. It keeps as much as the rules of its
// entries allow: pages, and pointers to the tables of small pages.
#pragma once

#include <optional>
#include <vector>

#include "entries.h"
#include "test/machine/hardware/memory.h"

namespace sim {

using nagi::Access;

// The tables as the hardware and the driver see them, where runs have no level of their own.
using Word = nagi::arch::EntryWord<nagi::arch::Entry>;

constexpr int level_below(int level)
{
    return nagi::arch::large_pages_are_runs && level == 2 ? 0 : level - 1;
}

inline bool is_leaf(nagi::arch::Entry entry, int level)
{
    return level == 0 || NAGI_PTE_IS_BLOCK(entry.bits());
}

inline Word& word_in(PhysAddr table, int level, UserAddr address)
{
    const size_t index = raw(address) / nagi::arch::reach_at(level) % nagi::arch::entries_per_table;
    return reinterpret_cast<Word*>(bytes_at(table))[index];
}

class Mmu {
public:
    void load(PhysAddr root, unsigned tag, bool keep_translations);
    void flush(uint64_t address);
    void flush_loaded();
    void flush_all();
    void forget_code() { code_since_ = stamp(); }

    struct Target {
        PhysAddr address;
        Stamp since;
    };
    std::optional<Target> translate(UserAddr address, Access access, uint32_t key_rights);

    // As a core may when it wakes, before it has run an instruction.
    void walk_unasked() const;

private:
    struct Cached {
        unsigned tag;
        nagi::Range range;
        uint64_t bits; // With the rights that all levels leave.
        Stamp since;
    };

    std::optional<Cached> find(const std::vector<Cached>& cache, UserAddr address) const;
    std::optional<Cached> walk(UserAddr address, Access access);
    void check_break_before_make(const Cached& page) const;

    Stamp code_since_ = 0;
    PhysAddr root_{};
    unsigned tag_ = 0;
    std::vector<Cached> pages_, tables_;
};

} // namespace sim

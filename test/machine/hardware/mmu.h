// One core's walks of the page table, and what it keeps of them. It follows x86-64's rules, and keeps as much
// as they allow: pages, and pointers to the tables of small pages.
#pragma once

#include <optional>
#include <vector>

#include "base/rights.h"
#include "test/machine/hardware/memory.h"

namespace sim {

using nagi::Access;

class Mmu {
public:
    void load(PhysAddr root, unsigned tag, bool keep_translations);
    void flush(uint64_t address);
    void flush_loaded();
    void flush_all();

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

    PhysAddr root_{};
    unsigned tag_ = 0;
    std::vector<Cached> pages_, tables_;
};

} // namespace sim

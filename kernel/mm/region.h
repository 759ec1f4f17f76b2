#pragma once

#include "base/range_tree.h"
#include "base/rights.h"
#include "ihk/abi/request.h"
#include "kernel/mm/backing/backing.h"

namespace nagi {

struct Attributes {
    const Backing* backing = nullptr;
    Rights rights;
    uint32_t flags = 0; // enum nagi_region_flag
    Policy policy{};
    UserAddr attached_at{}; // For System V memory and for an attachment, where it was put.
    uint16_t name = 0;      // See RegionNames.
    uint16_t watcher = 0;   // With NAGI_REGION_WATCHED.
    uint32_t permit = 0;    // For an attachment.

    bool has(uint32_t any_of) const { return (flags & any_of) != 0; }
    bool has_frames() const { return backing->has_frames; }
    bool is_stack() const { return has(NAGI_REGION_GROWS_DOWN); }
    bool is_data() const { return rights.writable() && !has(NAGI_REGION_SHARED) && !is_stack(); }

    void end_watch()
    {
        flags &= ~NAGI_REGION_WATCHED;
        watcher = 0;
    }

    size_t unit() const { return nagi_region_unit(flags); }
    void set_unit(size_t size)
    {
        flags &= ~(NAGI_REGION_HUGETLB | NAGI_REGION_UNIT);
        if (size > page_size)
            flags |= NAGI_REGION_HUGETLB | std::countr_zero(size) << NAGI_REGION_UNIT_AT;
    }

    // The window is writable unless the program may read but not write: only a real mprotect in the
    // proxy stops Linux from writing to a page that it can see.
    Rights window_rights() const
    {
        return {rights.none() ? read_write.bits
                              : (rights.bits & ~(PROT_EXEC | Rights::branch_checks)) | PROT_READ};
    }

    // Whether the proxy has the ordinary window here, as it has wherever nothing is mapped.
    bool under_plain_window() const { return has_frames() && window_rights() == read_write; }

    bool operator==(const Attributes&) const = default;
};

struct Region : RangeNode<Region>, Attributes {
    Attributes& attributes() { return *this; }
    const Attributes& attributes() const { return *this; }
};

// A copy of part of a region, to act on after the lock is gone.
struct Piece : Attributes {
    Range range;
};

} // namespace nagi

#pragma once

#include "mcexec/proxy/view/mappings.h"

namespace nagi::view {

// The amounts that smaps gives for a mapping, or their sum over several. They are in KiB.
struct Usage {
    uint64_t rss, pss, pss_dirty, pss_anon, pss_file, pss_shmem;
    uint64_t shared_clean, shared_dirty, private_clean, private_dirty;
    uint64_t referenced, anonymous, anon_huge_pages, shmem_pmd_mapped, file_pmd_mapped;
    uint64_t shared_hugetlb, private_hugetlb, swap, swap_pss, locked;

    static Usage of_region(const Lwk& lwk, const nagi_segment& region);

    // Reads the fields of the entry that `entries` is at.
    static Usage of_entry(MirrorEntries& entries, const nagi_segment& mapping);

    // By its name in smaps. What the LWK does not have is 0.
    uint64_t operator[](string_view name) const;

    Usage& operator+=(const Usage& other);
};

inline bool is_locked(const nagi_segment& mapping) { return (mapping.flags & NAGI_REGION_LOCKED) != 0; }

} // namespace nagi::view

/* SPDX-License-Identifier: GPL-2.0 */
/* What both kernels know of an address space: its size, and how much more it may take. */
#ifndef NAGI_ABI_SPACE_H
#define NAGI_ABI_SPACE_H

#include "ihk/abi/request.h"
#include "ihk/abi/usage.h"

struct nagi_space_record {
    __u64 page_table; /* Physical. */
    __u64 serial;     /* Never used twice, unlike the handle. */
    __u64 layout_at;  /* Physical address of a struct nagi_layout, */
    __u64 far_at;     /* and of the count of its bytes in far memory. */

    /* Each core may have up to 32 small pages that are not counted yet, unless `is_watched` is set. */
    __u64 resident NAGI_OWN_LINE;
    __u64 peak_resident;
    __u64 page_tables; /* Bytes, as are the others. */
    __u64 regions;
    __u64 records; /* The table of futexes. */

    /*
     * What keeps shared pages from counting twice in a job. A child gets all that it shares at its birth, and
     * whoever leaves a page to others pays for that here, after `resident` has dropped.
     */
    __s64 discount;

    /* Written by the driver, while a cgroup limits the process's memory. */
    __u32 is_watched NAGI_OWN_LINE; /* A fault must look at the allowance, or at far memory. */
    __s64 allowance;                /* With more charged than this, it must ask. */
    __s64 plenty;                   /* How much may be spent freely to save faults. */

    __u64 watch_changes; /* The LWK raises it whenever a fault that waits for a watcher may go on. */

    /* Linux's, which the driver keeps up to date. */
    struct nagi_limits limits NAGI_OWN_LINE; /* Its latest thread's, for when Linux makes a stack grow. */
    __s64 monotonic_offset, boottime_offset; /* Of its time namespace. */
    struct nagi_process_usage usage NAGI_OWN_LINE;
};

#define NAGI_UNLIMITED (1LL << 62)

static inline __s64 nagi_mapped(const struct nagi_space_record* record)
{
    return __atomic_load_n(&record->resident, __ATOMIC_RELAXED) + record->page_tables + record->regions +
           record->records;
}

/* It may be negative. Summed over a job, it is the memory that the job takes. */
static inline __s64 nagi_charged(const struct nagi_space_record* record)
{
    const __s64 discount = __atomic_load_n(&record->discount, __ATOMIC_ACQUIRE);

    return nagi_mapped(record) - discount;
}

static inline bool nagi_can_afford(const struct nagi_space_record* record, __s64 bytes)
{
    return nagi_charged(record) + bytes <= __atomic_load_n(&record->allowance, __ATOMIC_RELAXED);
}

/* A fault takes a large page only while there is plenty. */
static inline bool nagi_can_afford_fault(const struct nagi_space_record* record)
{
    return nagi_can_afford(record, record->plenty > 0 ? NAGI_LARGE_PAGE_SIZE : NAGI_PAGE_SIZE);
}

#endif

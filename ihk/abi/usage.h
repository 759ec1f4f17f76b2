/* SPDX-License-Identifier: GPL-2.0 */
/* What Linux has counted for threads and processes. The LWK adds its own, and so can answer getrusage. */
#ifndef NAGI_ABI_USAGE_H
#define NAGI_ABI_USAGE_H

#include "ihk/abi/base.h"

/* None of these ever falls. */
struct nagi_usage {
    __u64 user_ns, system_ns;
    __u64 minor_faults, major_faults;
    __u64 blocks_read, blocks_written;
    __u64 sleeps, preemptions;
};

static inline void nagi_add_usage(struct nagi_usage* sum, const struct nagi_usage* term)
{
    for (size_t word = 0; word < sizeof(*sum) / sizeof(__u64); word++)
        ((__u64*)sum)[word] += __atomic_load_n((const __u64*)term + word, __ATOMIC_RELAXED);
}

/* Of the process that an address space was made for. Peaks are in bytes. */
struct nagi_process_usage {
    __u32 version; /* Odd while a thread is being dismissed, and its usage moves to `others`. */
    __u64 peak, peak_of_children;
    struct nagi_usage others; /* The threads that have ended, and Linux's workers. */
    struct nagi_usage children;
};

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* A card's clocks, as functions of its own cycle counter. The driver writes them, and programs may read them.
 */
#ifndef NAGI_ABI_CLOCK_H
#define NAGI_ABI_CLOCK_H

#include "ihk/abi/base.h"

#define NAGI_CLOCK_PAGE 0xfffff80000000000ULL /* Where a card's programs find the struct nagi_clock_page. */

/* It makes up for an error in its first `slew_cycles`. A scale is nanoseconds for 2^32 cycles. */
struct nagi_clock_leg {
    __u64 start_cycles, start_ns;
    __u64 slew_cycles, slew_scale;
    __u64 scale;
};

/* The driver adds a leg before it starts, and so that it joins the last. */
struct nagi_clock_course {
    struct nagi_clock_leg earlier, later;
};

/* What each adds to CLOCK_MONOTONIC. */
struct nagi_clock_offsets {
    __s64 realtime, boottime, tai;
};

struct nagi_clock_page {
    __u32 version; /* Odd while it changes. */
    struct nagi_clock_course monotonic, raw;
    struct nagi_clock_offsets offsets;

    /* The version does not cover these. */
    __u64 most_lead_ns; /* The clocks are ahead of Linux's by between zero and this. */
    __u32 resolution_ns, coarse_resolution_ns;
    __s32 minutes_west, daylight_saving; /* As settimeofday() was told. */
} __attribute__((aligned(4096)));

static inline __u64 nagi_excess(__u64 value, __u64 over) { return value > over ? value - over : 0; }
static inline __u64 nagi_scaled(__u64 amount, __u64 scale) { return (__uint128_t)amount * scale >> 32; }

static inline __u64 nagi_time_on_course(const struct nagi_clock_course* course, __u64 cycles)
{
    const struct nagi_clock_leg* leg =
        cycles < course->later.start_cycles ? &course->earlier : &course->later;
    const __u64 elapsed = nagi_excess(cycles, leg->start_cycles);
    const __u64 slewed = elapsed < leg->slew_cycles ? elapsed : leg->slew_cycles;

    return leg->start_ns + nagi_scaled(slewed, leg->slew_scale) + nagi_scaled(elapsed - slewed, leg->scale);
}

#endif

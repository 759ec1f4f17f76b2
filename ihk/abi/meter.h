/* SPDX-License-Identifier: GPL-2.0 */
/* What the LWK does for the perf events of a thread. The events themselves are Linux's. */
#ifndef NAGI_ABI_METER_H
#define NAGI_ABI_METER_H

#include "ihk/abi/base.h"

#define NAGI_MAX_COUNTERS 12

/* As the `sig_data` of an event: nobody reads it before the job has ended, so no core is disturbed for it. */
#define NAGI_READ_AT_END 0x646e652d6967616eULL /* "nagi-end" */

/* One of the processor's. It runs while the thread's clock does. */
struct nagi_counter {
    __u32 index;          /* As a program names it to read it. */
    __u32 extra_register; /* Some events have a part of their code there. Zero for the others. */
    __u64 select, extra;  /* As Linux has encoded the event. */
    __s64 value;          /* As of when the clock last stopped. A sample is due unless it is negative. */
};

/* The driver writes it only while the thread has a request out. */
struct nagi_meter {
    /* The thread asks NAGI_SAMPLE once one of its totals has reached these. */
    __u64 due_cycles, due_faults, due_switches, due_migrations;

    __u32 counter_count;
    __u32 program_may_read;
    struct nagi_counter counters[NAGI_MAX_COUNTERS];
};

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A utility thread's program runs in its shadow, on Linux. The thread leaves its registers in the proxy's
 * memory and asks NAGI_RUN_ON_LINUX, which is answered when there is something that only the LWK can do.
 */
#ifndef NAGI_ABI_UTILITY_H
#define NAGI_ABI_UTILITY_H

#include "ihk/abi/base.h"

enum nagi_return {
    NAGI_RETURN_FOR_WORK,        /* For a signal, or because it was recalled. */
    NAGI_RETURN_FOR_INSTRUCTION, /* The next one must run on the LWK. */
};

#define NAGI_FUTEX_TALLIES 1024

/* Which futexes have waiters on each side: see base/futex_tally.h. */
struct nagi_futex_tallies {
    __u32 on_lwk[NAGI_FUTEX_TALLIES];
    __u32 on_linux[NAGI_FUTEX_TALLIES];
};

struct nagi_utility_places {
    __u64 state;        /* The address of the thread's struct nagi_lent_state, */
    __u64 tallies;      /* and of its address space's struct nagi_futex_tallies. */
    __u64 entry;        /* The driver sends the shadow there for each call of its program, */
    __u64 stack;        /* with this stack pointer. */
    __u64 stack_bottom; /* A call from between these two is the proxy's own. */
    __u32 cpu_count;    /* Linux's possible CPUs. The driver fills this in. */
};

struct nagi_futex_wake {
    __u64 address;
    __u32 is_private;
    __u32 bits;
    __u32 count; /* The most to wake, and then how many were. */
};

#endif

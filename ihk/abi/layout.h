/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The LWK's own records of an address space's layout, which the driver reads while they change, and so
 * interrupts no core. Their memory holds nothing but such records for as long as the space has a thread.
 */
#ifndef NAGI_ABI_LAYOUT_H
#define NAGI_ABI_LAYOUT_H

#include "ihk/abi/request.h"

/* Bytes of address space. */
struct nagi_layout_totals {
    __u64 mapped, peak_mapped, data, stack, locked, huge;
};

/* Links are addresses in the direct map, or zero. */
struct nagi_layout {
    __u64 root;
    struct nagi_layout_totals totals;
};

/* A node of a search tree. One that has just left the tree may lead to others that are not in it. */
struct nagi_layout_region {
    __u64 start, end;
    __u64 left, right;
    __u64 for_the_lwk[5];
    __u32 rights, flags;       /* As in struct nagi_segment. */
    struct nagi_policy policy; /* Its flags have more than MPOL_F_ bits. */
};

#endif

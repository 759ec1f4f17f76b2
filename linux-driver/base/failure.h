/* SPDX-License-Identifier: GPL-2.0 */
/* How requests fail: with a sentence, and on demand, so that tests reach each undo path. */
#ifndef NAGI_BASE_FAILURE_H
#define NAGI_BASE_FAILURE_H

#include <linux/slab.h>

#include "ihk/abi/admin.h"

/* Fills in @why and returns @err. */
__printf(3, 4) int nagi_refuse(struct nagi_refusal *why, int err, const char *format, ...);

/*
 * Ask before each allocation. The Nth fails after root sets the parameter fail_allocation to N, and
 * Linux's log names the place. test/guest/allocations.t must reach every such place.
 */
#define nagi_allocation_fails() nagi_fails_at(__FILE__, __LINE__)
bool nagi_fails_at(const char *file, int line);

/* Free these with kvfree(). The second is charged to the caller's cgroup. */
#define nagi_zalloc(size) nagi_zalloc_as(size, GFP_KERNEL)
#define nagi_zalloc_charged(size) nagi_zalloc_as(size, GFP_KERNEL_ACCOUNT)
#define nagi_zalloc_as(size, flags)                                                                \
	(nagi_allocation_fails() ? NULL : kvzalloc(size, (flags) | __GFP_NOWARN))

#endif

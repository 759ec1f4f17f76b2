/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A lender is an address space that uses /dev/xpmem, whether or not it is a proxy's. All that it
 * makes or gets there belongs to it and ends with it, so a descriptor carries no right.
 */
#ifndef NAGI_MEMORY_LENDER_H
#define NAGI_MEMORY_LENDER_H

#include <linux/interval_tree.h>
#include <linux/xarray.h>

#include "linux-driver/memory/mirror.h"

struct nagi_lender {
	struct kref references;
	struct mm_struct *mm;
	u32 serial;
	struct hlist_node link;
	struct xarray offers, permits;
	u32 next_offer, next_permit;

	struct nagi_mirror mirror;
	atomic_t attachments; /* To its offers. */

	/* Those that may have pages, by this lender's addresses. Under the mirror's lock. */
	struct rb_root_cached borrowers;
};

/* The caller's, which lasts as long as its address space. Only the first may give NULL. */
struct nagi_lender *nagi_own_lender(void);
struct nagi_lender *nagi_become_lender(void);

/* Gives a reference, or NULL. */
struct nagi_lender *nagi_lender_with_serial(u32 serial);
void nagi_lender_put(struct nagi_lender *lender);

#endif

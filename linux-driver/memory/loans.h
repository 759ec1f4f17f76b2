/* SPDX-License-Identifier: GPL-2.0 */
/* Which of a process's pages are lent. Hold the mirror's lock, unless told otherwise. */
#ifndef NAGI_MEMORY_LOANS_H
#define NAGI_MEMORY_LOANS_H

#include <linux/minmax.h>
#include <linux/rbtree.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>

#include "ihk/abi/request.h"

/* No loan crosses a multiple of this. */
#define NAGI_LOAN_BLOCK (NAGI_MIRROR_PAGES * PAGE_SIZE)

/* Beyond this much a process's files may be reclaimed: to keep them all could starve Linux. */
#define NAGI_MOST_KEPT SZ_512M

struct nagi_loans {
	spinlock_t lock; /* For the tree. Only a holder of the mirror's lock frees a block. */
	struct rb_root blocks;
	unsigned long resident; /* Pages that Linux counts too. It may be read with no lock. */
	unsigned long kept, most_kept; /* Pages that reclaim is to leave alone. */
};

void nagi_loans_init(struct nagi_loans *loans);

/* When no fault can come any more. */
void nagi_loans_clear(struct nagi_loans *loans);

/* These three need no lock. */
int nagi_loans_prepare(struct nagi_loans *loans, unsigned long address);
bool nagi_loans_keep(struct nagi_loans *loans, unsigned long address);
static inline void nagi_loans_limit_keeping(struct nagi_loans *loans, s64 bytes)
{
	WRITE_ONCE(loans->most_kept, PHYS_PFN(clamp_t(s64, bytes, 0, NAGI_MOST_KEPT)));
}

/*
 * Notes the pages that are not zero. @pages_of_mapping is 0 if Linux neither counts nor reclaims
 * them. -EBUSY: an invalidation has undone nagi_loans_prepare().
 */
int nagi_loans_add(struct nagi_loans *loans, const struct nagi_mirror_pages *lent, const u64 *pages,
		   unsigned long pages_of_mapping);

/* Returns whether there were any. */
bool nagi_loans_remove(struct nagi_loans *loans, unsigned long start, unsigned long end);

/* It may say so of a range that only lies in the same block as a loan. */
bool nagi_loans_may_have(struct nagi_loans *loans, unsigned long start, unsigned long end);

bool nagi_loans_have(struct nagi_loans *loans, unsigned long address);

/* How many bytes just below @address are lent, down to @floor. It is a hint, and needs no lock. */
unsigned long nagi_loans_run_below(struct nagi_loans *loans, unsigned long floor,
				   unsigned long address);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The mirror lends the proxy's pages to the LWK, and takes each back before Linux changes its
 * mapping. */
#ifndef NAGI_MEMORY_MIRROR_H
#define NAGI_MEMORY_MIRROR_H

#include <linux/mmu_notifier.h>

#include "linux-driver/link/remote.h"

struct nagi_mirror {
	struct nagi_remote *remote;
	struct mmu_interval_notifier
		notifier; /* Whoever inserts it calls nagi_mirror_invalidate(). */
	struct mutex lock;
	struct xarray bitmaps; /* Of the pages that the LWK may hold. */
	u64 revocations;
};

void nagi_mirror_init(struct nagi_mirror *mirror, struct nagi_remote *remote);
void nagi_mirror_destroy(struct nagi_mirror *mirror);

/* -EFAULT: nothing to lend is mapped there. -EACCES: the rights forbid it. -EIO: a bus error.
 * -EHWPOISON: the page has gone bad. */
int nagi_mirror_resolve(struct nagi_mirror *mirror, unsigned long address, bool write,
			struct nagi_mirror_pages *lent);

void nagi_mirror_invalidate(struct nagi_mirror *mirror, unsigned long start, unsigned long end,
			    unsigned long sequence);

/* Returns 1 if it finds a mapping that Linux has made for the program, such as the vDSO. */
int nagi_mirror_find(unsigned long start, unsigned long end, struct nagi_segment *found);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The mirror lends the proxy's pages to the LWK, and takes each back before Linux changes its
 * mapping. */
#ifndef NAGI_JOB_MIRROR_H
#define NAGI_JOB_MIRROR_H

#include "linux-driver/job/space.h"

/* -EFAULT: nothing to lend is mapped there. -EACCES: the rights forbid it. -EIO: a bus error.
 * -EHWPOISON: the page has gone bad. */
int nagi_mirror_resolve(struct nagi_space *space, unsigned long address, bool write,
			struct nagi_mirror_pages *lent);

void nagi_mirror_invalidate(struct nagi_space *space, unsigned long start, unsigned long end,
			    unsigned long sequence);

/* Returns 1 if it finds a mapping that Linux has made for the program, such as the vDSO. */
int nagi_mirror_find(unsigned long start, unsigned long end, struct nagi_segment *found);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the frames that a process has mapped, and notes them as lent by its mirror. */
#ifndef NAGI_MEMORY_LENDING_H
#define NAGI_MEMORY_LENDING_H

#include "linux-driver/memory/mirror.h"

struct nagi_lending {
	struct nagi_mirror *mirror;
	unsigned long address; /* Of the page that is wanted. */
	bool write;
	struct vm_area_struct *vma;
	unsigned long start, end; /* What to lend, within one block. */
	u64 *pages;		  /* Gets the list, as for NAGI_RESOLVE. */
};

/* Hold the lock on the mappings for these. */

/* Otherwise the page needs a fault first. */
bool nagi_is_ready_to_lend(struct vm_area_struct *vma, unsigned long address, bool write);

/*
 * What is mapped in the range, now. Call nagi_loans_prepare() first. -EAGAIN: the wanted page is
 * not among it. -EBUSY: something has changed meanwhile.
 */
int nagi_lend(const struct nagi_lending *lending, struct nagi_mirror_pages *lent);

#endif

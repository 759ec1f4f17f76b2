/* SPDX-License-Identifier: GPL-2.0 */
/* Far memory: Linux's pages, lent to a job for the LWK to page to. */
#ifndef NAGI_MEMORY_FAR_H
#define NAGI_MEMORY_FAR_H

#include "linux-driver/link/remote.h"

struct nagi_far {
	struct mutex lock;
	u64 blocks_allowed;
	u64 blocks_taken;
	struct list_head pages;
	atomic64_t *lent; /* Counts the bytes. */
};

void nagi_far_init(struct nagi_far *far, u64 bytes, atomic64_t *lent);

/* The cgroup of @payer pays, even if it is a debugger that touched the page. Returns whether it
 * grew. */
bool nagi_far_grow(struct nagi_far *far, struct nagi_remote *remote, struct mm_struct *payer,
		   bool takes_ahead);

/* For a job that has ended, before its cores go to another. */
void nagi_far_recall(struct nagi_far *far, struct nagi_link *link, unsigned int first_core);

/*
 * Retires the pages from @first to @last that Linux has marked as bad. Returns false if one is a
 * page table, without which the job cannot go on.
 */
bool nagi_far_retire(struct nagi_far *far, struct nagi_link *link, unsigned long first,
		     unsigned long last);

#endif

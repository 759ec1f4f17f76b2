/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A mirror lends a process's pages, and takes each back before Linux can reuse it. A proxy has one
 * for the LWK, and any process may have one for those who attach its memory.
 */
#ifndef NAGI_MEMORY_MIRROR_H
#define NAGI_MEMORY_MIRROR_H

#include <linux/mmu_notifier.h>

#include "linux-driver/link/channel.h"
#include "linux-driver/memory/loans.h"

struct nagi_mirror;

struct nagi_mirror_ops {
	/* Under the mirror's lock. On return no borrower may have a page of the range. */
	void (*revoke)(struct nagi_mirror *mirror, unsigned long start, unsigned long end);

	/* Optional: whether the caller is in a revocation, whose invalidations are ignored. */
	bool (*is_revoking)(void);

	/* The address space ends. On return no borrower may have any of its pages. */
	void (*end)(struct nagi_mirror *mirror);

	/* Some time later, in a worker: Linux has let go of the mirror. */
	void (*forget)(struct nagi_mirror *mirror);

	/* Linux may free what is not lent as soon as the process is killed. */
	bool may_be_reaped;
};

struct nagi_mirror {
	const struct nagi_mirror_ops *ops;

	/* Only the first kind may refuse not to sleep. Only the second hears of ends and of
	 * reclaim.
	 */
	struct mmu_interval_notifier notifier;
	struct mmu_notifier listener;
	struct work_struct forgetting;

	struct mutex lock;
	struct mutex
		moving_lock; /* Held while pages move to a card. Inside the lock on the mappings. */
	struct nagi_loans loans;
	struct list_head doubts; /* Invalidations under way that may change nothing. */
	u64 revocations;
	unsigned int lendings; /* It stops counting once the process has shown that it lasts. */
};

int nagi_mirrors_init(void);
void nagi_mirrors_exit(void);

void nagi_mirror_init(struct nagi_mirror *mirror, const struct nagi_mirror_ops *ops);

/* To the caller's address space, until that ends. -EINTR: a signal is pending. */
int nagi_mirror_attach(struct nagi_mirror *mirror);

/* Makes the borrowers ask for those pages again. */
void nagi_mirror_revoke(struct nagi_mirror *mirror, unsigned long start, unsigned long end);

/* Before a borrower's pages are taken away: what is on its way to any is void. Hold the lock. */
static inline void nagi_mirror_count_revocation(struct nagi_mirror *mirror)
{
	WRITE_ONCE(mirror->revocations, mirror->revocations + 1);
	smp_mb(); /* Pairs with the lock of the page table that an attachment's fault fills. */
}

/*
 * mirror_fault.c. The arguments are those of NAGI_RESOLVE. -EFAULT: nothing to lend is mapped
 * there. -EACCES: the rights forbid it. -EIO: a bus error. -EHWPOISON: the page has gone bad.
 * -ENODEV: a card cannot reach it.
 */
int nagi_mirror_resolve(struct nagi_mirror *mirror, struct nagi_link *link, unsigned long address,
			u64 how, u64 list, struct nagi_mirror_pages *lent);

/* Returns 1 if it finds a mapping that Linux has made for the program, such as the vDSO. */
int nagi_mirror_find(unsigned long start, unsigned long end, struct nagi_segment *found);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An offer is what XPMEM calls a segment: addresses that a lender lets others attach. A permit is
 * another lender's leave to do so. The id of either is its lender's serial over a number.
 */
#ifndef NAGI_MEMORY_OFFERS_H
#define NAGI_MEMORY_OFFERS_H

#include "linux-driver/memory/lender.h"

struct nagi_offer {
	struct kref references;
	struct nagi_lender *lender;
	unsigned long start, size;
	bool is_withdrawn; /* Set under the lock of the lender's mirror. */

	/* Its maker, and who may have it. */
	struct pid *process;
	kuid_t user;
	kgid_t group;
	umode_t mode;
};

struct nagi_permit {
	struct nagi_offer *offer;
	bool allows_writing;
};

/*
 * These act for the caller, and give an id or an error. -ENOENT: the id names nothing. -EACCES: it
 * is not for the caller. -EBUSY: the caller has too many.
 */
s64 nagi_make_offer(unsigned long start, unsigned long size, umode_t mode);
int nagi_withdraw_offer(s64 id);
s64 nagi_get_permit(s64 offer_id, bool for_writing);
int nagi_give_up_permit(s64 id);

/* Judges the caller anew. The copy has a reference to the offer. */
int nagi_use_permit(s64 id, struct nagi_permit *copy);

void nagi_offer_put(struct nagi_offer *offer);
void nagi_end_offers_and_permits(struct nagi_lender *lender);

#endif

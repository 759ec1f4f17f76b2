/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An attachment maps a part of an offer into the caller. It holds no reference to any page: the
 * owner's mirror takes each away in time. If the caller is a proxy, its own mirror passes them on.
 */
#ifndef NAGI_MEMORY_ATTACHMENT_H
#define NAGI_MEMORY_ATTACHMENT_H

#include <linux/mm.h>

#include "linux-driver/memory/offers.h"

/* It belongs to the file of its one mapping, which can be neither split nor moved. */
struct nagi_attachment {
	struct nagi_offer *offer;
	s64 permit_id;
	unsigned long start, end;	       /* The owner's addresses. */
	struct mmu_interval_notifier notifier; /* On the mapping. */

	/* While it is among the borrowers, and under the same lock. */
	struct vm_area_struct *vma;
	struct interval_tree_node link;
};

bool nagi_is_attachment(const struct vm_area_struct *vma);

/*
 * Takes over the permit's reference. Returns the address, which is @address unless that is 0.
 * -EBUSY: the owner has too many.
 */
unsigned long nagi_attach(s64 permit_id, const struct nagi_permit *permit, unsigned long offset,
			  unsigned long size, unsigned long address);

/* These act on the caller's. -EINVAL: something else is mapped there. */
int nagi_detach(unsigned long address);
void nagi_detach_all(s64 permit_id);
bool nagi_has_attached(unsigned long start, unsigned long end);

/* By the owner's addresses, and only those of @offer unless that is NULL. Hold the mirror's lock.
 */
void nagi_empty_attachments(struct nagi_lender *owner, const struct nagi_offer *offer,
			    unsigned long start, unsigned long end);
bool nagi_is_emptying_attachment(void);

/* Before it gets a page. False: the offer is withdrawn. Hold the lock on its process's mappings. */
bool nagi_join_borrowers(struct vm_area_struct *vma);

/* attachment_fault.c */
vm_fault_t nagi_attachment_fault(struct vm_fault *fault);

#endif

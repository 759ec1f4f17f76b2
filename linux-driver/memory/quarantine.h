/* SPDX-License-Identifier: GPL-2.0 */
/* A frame that Linux has seen goes back to the LWK only when no I/O, pipe or device still holds it.
 */
#ifndef NAGI_MEMORY_QUARANTINE_H
#define NAGI_MEMORY_QUARANTINE_H

#include "linux-driver/link/channel.h"

struct nagi_quarantine {
	struct nagi_link *link;
	struct mutex draining_lock; /* Held while pages are off the list. */
	spinlock_t lock;
	struct list_head pages;
	struct workqueue_struct *workqueue;
	struct delayed_work work;
};

void nagi_quarantine_start(struct nagi_quarantine *quarantine, struct nagi_link *link,
			   struct workqueue_struct *workqueue);
void nagi_quarantine_stop(struct nagi_quarantine *quarantine);

/*
 * Takes the frames that are still held out of the batch, and gives them back later. Until then they
 * count in @pinned. It allocates nothing.
 */
void nagi_quarantine_sort(struct nagi_quarantine *quarantine, atomic64_t *pinned,
			  struct nagi_frames *batch);

/* Gives back now, through @core, what Linux has let go of. Returns whether there was any. */
bool nagi_quarantine_drain(struct nagi_quarantine *quarantine, unsigned int core);

/* For when no core may be disturbed: what Linux has let go of stays here, but no longer counts. */
void nagi_quarantine_recount(struct nagi_quarantine *quarantine);

/* While no job runs: what is still held leaves the LWK's direct map, and will come back as zeros.
 */
int nagi_quarantine_hide(struct nagi_quarantine *quarantine);
bool nagi_quarantine_hides_any(struct nagi_quarantine *quarantine);

bool nagi_frame_is_held(const struct nagi_link *link, u64 frame);

#endif

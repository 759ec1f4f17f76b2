/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells the work that Linux does on pages of its own accord, and can leave undone, from the work
 * that someone has asked for. Only the second is worth an interrupt.
 */
#ifndef NAGI_MEMORY_HOUSEKEEPING_H
#define NAGI_MEMORY_HOUSEKEEPING_H

#include <linux/mm_types.h>

/* References that make a move fail. */
struct nagi_hold {
	struct list_head link;
	void (*release)(struct nagi_hold *hold); /* It may not sleep. */
};

/* A task that is moving pages for compaction or for NUMA balancing. */
struct nagi_mover;

int nagi_housekeeping_init(void);
void nagi_housekeeping_exit(void);

/* NULL unless the caller is one. */
struct nagi_mover *nagi_current_mover(void);

/* Releases @hold once the mover has put back all that it could not move. */
void nagi_refuse_move(struct nagi_mover *mover, struct nagi_hold *hold);

/* Ask before a page is withheld from reclaim. False for a while after Linux ran out of memory. */
bool nagi_may_withhold_page(void);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the LWK's pages and marks them as seen: by a walk of its page table, or on a card by an
 * order. */
#ifndef NAGI_MEMORY_SIGHT_H
#define NAGI_MEMORY_SIGHT_H

#include "linux-driver/memory/window.h"

enum nagi_gaze {
	NAGI_SEE_FIRST, /* Only the first page, small or large. */
	NAGI_SEE_RUN,	/* At least up to the first gap. */
	NAGI_SEE_ALL,
};

/*
 * Fills in a list as for NAGI_SEE_PAGES, with Linux's addresses. The caller holds the window's
 * lock, has entered, and has found the window open.
 */
void nagi_see_pages(struct nagi_window *window, unsigned long address, unsigned int count,
		    enum nagi_gaze gaze, u64 *list);

#endif

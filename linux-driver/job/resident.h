/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes Linux's count of a proxy's resident pages the program's, for /proc and for the peak. It
 * lacks the LWK's memory, and takes the pages in the window for those of a file.
 */
#ifndef NAGI_JOB_RESIDENT_H
#define NAGI_JOB_RESIDENT_H

#include "linux-driver/job/space.h"

int nagi_residents_init(void);
void nagi_residents_exit(void);

void nagi_resident_init(struct nagi_space *space);

/* The caller has entered, and the space has a shadow. */
void nagi_show_resident(struct nagi_space *space);

/* The same. What the program has freed must not add to the peak that Linux keeps. */
static inline void nagi_show_if_shrunk(struct nagi_space *space)
{
	if (READ_ONCE(space->resident.anonymous) >
	    PHYS_PFN(READ_ONCE(space->remote.record->resident)))
		nagi_show_resident(space);
}

/* After a fault in the window, whose pages must not count twice. */
void nagi_hide_window(struct nagi_space *space);

/* Linux checks that its counts end at zero. */
void nagi_withdraw_resident(struct nagi_space *space);

#endif

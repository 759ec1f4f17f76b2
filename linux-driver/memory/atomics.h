/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a card's atomic operations on the pages that its mirror has lent from Linux's memory. */
#ifndef NAGI_MEMORY_ATOMICS_H
#define NAGI_MEMORY_ATOMICS_H

#include "linux-driver/memory/mirror.h"

/*
 * In the caller's address space, with the arguments of NAGI_ATOMIC. -EAGAIN: nothing was done, and
 * the program is to run the instruction again. -EIO: a bus error.
 */
int nagi_operate_for_card(struct nagi_mirror *mirror, const struct nagi_card *card, const u64 *args,
			  struct nagi_atomic_word *old);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Publishes Linux's clocks in the boot record, for the LWK's sleeps. */
#ifndef NAGI_LINK_CLOCK_H
#define NAGI_LINK_CLOCK_H

#include "linux-driver/link/link.h"
#include "linux-driver/machine/processor.h"

void nagi_clock_start(struct nagi_link *link);
void nagi_clock_stop(struct nagi_link *link);

/* The LWK's cycle counter. A card's may be further on by a round trip. Any context but an NMI. */
static inline u64 nagi_lwk_cycles(const struct nagi_link *link)
{
	return link->card ? nagi_card_cycles(&link->card_clock) : nagi_cycles();
}

#endif

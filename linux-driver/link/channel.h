/* SPDX-License-Identifier: GPL-2.0 */
/* Orders to a core, through its call slot, and the ring that points it to a mailbox. */
#ifndef NAGI_LINK_CHANNEL_H
#define NAGI_LINK_CHANNEL_H

#include "linux-driver/link/link.h"

struct nagi_order {
	enum nagi_command command;
	u64 space;
	u64 args[2];
	void *payload; /* Goes to the LWK, and comes back. */
	size_t payload_size;
	bool only_comes_back; /* The LWK reads nothing of the payload. */
};

/* Returns the LWK's answer, or -ENXIO once its cores are stopped. */
long nagi_call(struct nagi_link *link, unsigned int core, const struct nagi_order *order);

/* Gives every core the order at once. Returns 0, or -ENXIO. */
int nagi_call_all(struct nagi_link *link, const struct nagi_order *order);

/* @command is NAGI_INJECT_PANIC or NAGI_INJECT_HANG. */
int nagi_inject(struct nagi_link *link, unsigned int core, enum nagi_command command);

/* Tells a core to look at a mailbox. The caller has entered. */
void nagi_ring(struct nagi_link *link, unsigned int core, u32 slot);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Linux's end of a thread's mailbox. */
#ifndef NAGI_LINK_ENDPOINT_H
#define NAGI_LINK_ENDPOINT_H

#include <linux/io.h>

#include "linux-driver/link/channel.h"

enum nagi_endpoint_state {
	NAGI_ENDPOINT_IDLE,
	NAGI_ENDPOINT_BUSY,
	NAGI_ENDPOINT_GONE
};

struct nagi_endpoint {
	struct nagi_link *link;
	struct nagi_mailbox *mailbox; /* For this folder alone. */
	u32 slot;
	atomic_t state;
	struct task_struct
		*task; /* NULL until one attaches. The doorbell wakes it while it is busy. */

	/* For that task. */
	u32 failed_polls ____cacheline_aligned;
	bool thread_told; /* That Linux wants the task. */
};

/* The caller has entered. */
static inline int nagi_endpoint_open(struct nagi_endpoint *endpoint, struct nagi_link *link,
				     struct nagi_newborn thread)
{
	endpoint->link = link;
	endpoint->mailbox = phys_to_virt(thread.mailbox);
	endpoint->slot = endpoint->mailbox->slot;
	return xa_insert(&link->endpoints, endpoint->slot, endpoint, GFP_KERNEL);
}

/* Free it only after an RCU grace period. */
static inline void nagi_endpoint_close(struct nagi_endpoint *endpoint)
{
	xa_erase(&endpoint->link->endpoints, endpoint->slot);
}

/* Hold the RCU lock. */
static inline struct nagi_endpoint *nagi_endpoint_at(struct nagi_link *link, u32 slot)
{
	return xa_load(&link->endpoints, slot);
}

#endif

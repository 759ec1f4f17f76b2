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
	/* For this folder alone. They differ only on a card: see struct nagi_mailbox_crossing. */
	struct nagi_mailbox *mailbox;
	struct nagi_mailbox *near;	  /* Has the requests, and what the driver has said. */
	const struct nagi_mailbox *facts; /* The near one while its request is being served. */
	u32 slot;
	atomic_t state;
	struct task_struct
		*task; /* NULL until one attaches. The doorbell wakes it while it is busy. */

	/* For that task. */
	u32 failed_polls ____cacheline_aligned;
	bool thread_told; /* That Linux wants the task. */
	u64 known_resident, known_peak;
};

/* The caller has entered. */
int nagi_endpoint_open(struct nagi_endpoint *endpoint, struct nagi_link *link,
		       struct nagi_newborn thread);

static inline bool nagi_is_across(const struct nagi_endpoint *endpoint)
{
	return unlikely(endpoint->near != endpoint->mailbox);
}

static inline const struct nagi_mailbox *nagi_facts(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(endpoint->facts);
}

/* An index. */
static inline unsigned int nagi_thread_core(const struct nagi_endpoint *endpoint)
{
	return min(READ_ONCE(nagi_facts(endpoint)->core), endpoint->link->core_count - 1);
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

/* SPDX-License-Identifier: GPL-2.0 */
/* An address space in the LWK, as the subject of orders. */
#ifndef NAGI_LINK_REMOTE_H
#define NAGI_LINK_REMOTE_H

#include "linux-driver/link/channel.h"

struct nagi_remote {
	struct nagi_link *link;
	const struct nagi_cpu_mask *cores; /* Where its threads may run. */
	unsigned int recent_core;
	struct mutex call_lock;
	u64 handle; /* Zero while the LWK has no such space. */
	u64 serial;
	struct nagi_space_record *record; /* Good while the space has a thread. */

	/* Linux's part of the record. For a card it is a copy, which takes atomic operations. */
	struct nagi_process_usage *usage;
	struct nagi_process_usage near_usage;
	spinlock_t usage_lock; /* So that no copy overtakes a later one. */
};

void nagi_remote_init(struct nagi_remote *remote, struct nagi_link *link,
		      const struct nagi_cpu_mask *cores, unsigned int first_core);

/* From here on it is the driver that must end the space. The caller has entered. */
void nagi_remote_pair(struct nagi_remote *remote, struct nagi_newborn first_thread);

/* After a change of `usage`. The caller has entered. */
void nagi_remote_publish_usage(struct nagi_remote *remote);

/* Before and after a change that the LWK must not see half of. One caller at a time. */
static inline void nagi_remote_step_usage(struct nagi_remote *remote)
{
	const u32 version = remote->usage->version + 1;

	smp_store_release(&remote->record->usage.version, version);
	WRITE_ONCE(remote->usage->version, version);
	smp_wmb();
}

/* The caller has entered. */
unsigned int nagi_idle_core_or(const struct nagi_remote *remote, unsigned int usual);

/* A core that is halted, or waiting in the LWK, can answer without disturbing a program. */
unsigned int nagi_quietest_core(struct nagi_remote *remote);

/* Gives an order about the space: to @core, or if that is negative to the quietest. */
long nagi_remote_call(struct nagi_remote *remote, int core, struct nagi_order *order);
long nagi_remote_call_locked(struct nagi_remote *remote, int core, struct nagi_order *order);

#endif

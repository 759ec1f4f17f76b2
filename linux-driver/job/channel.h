/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One boot of an LWK, and the channel to each of its cores.
 *
 * Lock order in this folder: a space's life_lock, mapper_lock, sizes_lock, mmap_lock, the LWK's
 * lock, the budgets' lock, the quarantine's, a space's shadows_lock, window_lock, mirror_lock, a
 * space's call_lock, a link's call_lock. Reclaim takes the last three, so nothing allocates under
 * them.
 */
#ifndef NAGI_JOB_CHANNEL_H
#define NAGI_JOB_CHANNEL_H

#include <linux/io.h>
#include <linux/kref.h>
#include <linux/notifier.h>
#include <linux/srcu.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "linux-driver/failure.h"
#include "linux-driver/lwk.h"
#include "linux-driver/user.h"

struct nagi_link {
	struct nagi_core_record *record;
	struct mutex call_lock;
	spinlock_t ring_lock;
	struct nagi_job *job; /* Under the LWK's lock. */
	unsigned int
		place; /* In an order in which cores that share a node or a cache are together. */
};

struct nagi_lwk {
	struct kref references;
	struct nagi_boot *boot;
	unsigned int instance;
	unsigned int core_count;
	u32 cycles_khz;
	struct srcu_struct users; /* Of the partition's memory. */
	bool dead;
	bool unresponsive;
	bool is_retiring;      /* A page of the partition. A failure meanwhile is that page's. */
	struct xarray shadows; /* By slot. Readers hold the RCU lock. */
	struct notifier_block clock_listener;
	unsigned int clock_steps; /* How often a clock has been set. */
	wait_queue_head_t job_ended;

	struct mutex lock; /* For what follows. */
	bool closed;
	struct list_head jobs;
	struct list_head spaces;
	bool keeps_users_apart;
	nagi_user_t user;     /* Since it last changed hands. A job sets "several" with no lock. */
	nagi_user_t old_user; /* Of earlier boots, while their data has not been wiped. */

	struct mutex draining_lock; /* Held while pages are off the list. */
	spinlock_t quarantine_lock;
	struct list_head quarantine;
	struct delayed_work quarantine_work;

	struct nagi_link links[];
};

extern struct workqueue_struct *nagi_workqueue;

/*
 * The partition's memory may be touched only between these two. Nothing between them may wait for
 * what a user controls, such as a fault in the user's memory, since the LWK could then not be shut
 * down.
 */
static inline bool nagi_enter(struct nagi_lwk *lwk, int *token) __acquires(&lwk->users)
{
	*token = srcu_read_lock(&lwk->users);
	return !READ_ONCE(lwk->dead);
}

static inline void nagi_leave(struct nagi_lwk *lwk, int token) __releases(&lwk->users)
{
	srcu_read_unlock(&lwk->users, token);
}

struct nagi_order {
	enum nagi_command command;
	u64 space;
	u64 args[2];
	void *payload; /* Goes to the LWK, and comes back. */
	size_t payload_size;
};

/* Returns the LWK's answer, or -ENXIO once its cores are stopped. */
long nagi_call(struct nagi_lwk *lwk, unsigned int core, const struct nagi_order *order);

/* Gives every core the order at once. Hold the LWK's lock. Returns 0, or -ENXIO. */
int nagi_call_all(struct nagi_lwk *lwk, const struct nagi_order *order);

/* Tells a core to look at a mailbox. The caller has entered. */
void nagi_ring(struct nagi_lwk *lwk, unsigned int core, u32 slot);

#endif

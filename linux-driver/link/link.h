/* SPDX-License-Identifier: GPL-2.0 */
/* The link to one boot of an LWK: a channel to each core, and a mailbox for each thread. */
#ifndef NAGI_LINK_LINK_H
#define NAGI_LINK_LINK_H

#include <linux/notifier.h>
#include <linux/srcu.h>
#include <linux/xarray.h>
#include <linux/io.h>

#include "linux-driver/link/card_clock.h"
#include "linux-driver/partition/run.h"

#define NAGI_LOOKS_BETWEEN_PAUSES 512

struct nagi_channel_end {
	struct nagi_core_record *record;
	struct nagi_channel *near; /* What to read: the record's channel, or its reflection. */
	struct mutex call_lock;
	spinlock_t ring_lock;
	u32 cpu;
	u32 linux_cpu;

	/* Of the cores that share a bell, the first has it, and holds its IRQ. */
	struct nagi_link *link ____cacheline_aligned;
	struct nagi_bell *bell;
	unsigned int cores_on_bell;
	int irq;
};

struct nagi_link {
	struct nagi_run *run; /* Good only between nagi_enter() and nagi_leave(), as is the next. */
	struct nagi_boot *boot;
	struct nagi_card *card; /* NULL unless the LWK runs on one. */
	phys_addr_t aperture;	/* Linux's address of the LWK's address 0. */
	u64 lowest, span;	/* Of the addresses that the LWK may name. */
	unsigned int device;	/* Of /dev/mcdN. */
	unsigned int core_count;
	u32 cycles_khz, host_khz; /* The rates of the LWK's cycle counter, and of Linux's. */
	struct srcu_struct users; /* Of the partition's memory. */
	bool dead;
	struct xarray endpoints; /* By slot. Readers hold the RCU lock. */
	struct xarray
		reflections; /* Of mailboxes, by slot. A card may write to them until it stops. */
	struct notifier_block clock_listener, copy_listener;
	unsigned long seeded_at;
	atomic64_t seed_version;
	unsigned int clock_steps;    /* How often a clock has been set. */
	struct mutex all_calls_lock; /* For holding every channel's call_lock. */
	struct nagi_card_clock card_clock;
	struct nagi_channel_end channels[];
};

#define for_each_channel(channel, link)                                                            \
	for (struct nagi_channel_end *channel = (link)->channels;                                  \
	     channel < (link)->channels + (link)->core_count; channel++)

/* Before any core starts. @link is zeroed, and has room for the run's cores. */
int nagi_link_init(struct nagi_link *link, struct nagi_run *run);

/* Once the cores are stopped. Waits until all have left. Returns false if it was dead already. */
bool nagi_link_kill(struct nagi_link *link);
void nagi_link_destroy(struct nagi_link *link);

/*
 * The partition's memory may be touched only between these two. Nothing between them may wait for
 * what a user controls, such as a fault in the user's memory, since the LWK could then not be shut
 * down.
 */
static inline bool nagi_enter(struct nagi_link *link, int *token) __acquires(&link->users)
{
	*token = srcu_read_lock(&link->users);
	return !READ_ONCE(link->dead);
}

static inline void nagi_leave(struct nagi_link *link, int token) __releases(&link->users)
{
	srcu_read_unlock(&link->users, token);
}

/* A card that has gone reads as all ones, which must not lead Linux astray. */
static inline phys_addr_t nagi_from_lwk(const struct nagi_link *link, u64 address)
{
	return link->aperture + (address - link->lowest < link->span ? address : link->lowest);
}

static inline void *nagi_at(const struct nagi_link *link, u64 address)
{
	return phys_to_virt(nagi_from_lwk(link, address));
}

/* Zero if a card cannot reach it. The caller has entered. */
u64 nagi_to_lwk(const struct nagi_link *link, phys_addr_t address);

/* Returns -1 if every core is busy. The caller has entered. */
static inline int nagi_find_idle_core(const struct nagi_link *link)
{
	for (unsigned int core = 0; core < link->core_count; core++) {
		if (READ_ONCE(link->channels[core].record->idle))
			return core;
	}
	return -1;
}

#endif

// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/link/seed.h"

#include <linux/random.h>

#define SEED_LIFETIME (60 * HZ)

/* A mixture of two seeds is as good as either, so neither writers nor readers need a lock. */
void nagi_reseed(struct nagi_link *link)
{
	struct nagi_seed *seed = &link->boot->seed;

	if (!rng_is_initialized())
		return;
	WRITE_ONCE(link->seeded_at, jiffies);
	get_random_bytes(seed->words, sizeof(seed->words));
	smp_store_release(&seed->version, atomic64_inc_return(&link->seed_version));
}

void nagi_reseed_if_due(struct nagi_link *link)
{
	if (!atomic64_read(&link->seed_version) ||
	    jiffies - READ_ONCE(link->seeded_at) > SEED_LIFETIME)
		nagi_reseed(link);
}

/* Two copies of a virtual machine must not go on with the same bytes. */
static int machine_was_copied(struct notifier_block *listener, unsigned long action, void *data)
{
	nagi_reseed(container_of(listener, struct nagi_link, copy_listener));
	return NOTIFY_OK;
}

void nagi_seed_start(struct nagi_link *link)
{
	nagi_reseed(link);
	link->copy_listener.notifier_call = machine_was_copied;
	register_random_vmfork_notifier(&link->copy_listener);
}

void nagi_seed_stop(struct nagi_link *link)
{
	unregister_random_vmfork_notifier(&link->copy_listener);
}

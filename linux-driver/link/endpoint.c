// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/link/mailbox.h"

#include <linux/sched/clock.h>

#include "linux-driver/link/card_reflection.h"

/* A thread that polls finds its answer sooner, unless a hypervisor has stopped its core. */
#define TIME_TO_TAKE_NS (100 * NSEC_PER_USEC)

/* A thread may still write to it after its dismissal, so it stays with the slot. */
static struct nagi_mailbox *reflection_for(struct nagi_link *link, u32 slot, u64 *address)
{
	struct nagi_mailbox *reflection = xa_load(&link->reflections, slot);

	if (reflection) {
		*address = nagi_to_lwk(link, virt_to_phys(reflection));
		return reflection;
	}
	reflection = nagi_new_reflection(link, sizeof(*reflection), address);
	if (reflection && xa_insert(&link->reflections, slot, reflection, GFP_KERNEL)) {
		kfree(reflection);
		return NULL;
	}
	return reflection;
}

int nagi_endpoint_open(struct nagi_endpoint *endpoint, struct nagi_link *link,
		       struct nagi_newborn thread)
{
	struct nagi_mailbox *mailbox = nagi_at(link, thread.mailbox);
	u64 address;

	endpoint->link = link;
	endpoint->facts = endpoint->near = endpoint->mailbox = mailbox;
	endpoint->slot = mailbox->slot;
	if (link->card) {
		endpoint->near = reflection_for(link, endpoint->slot, &address);
		if (!endpoint->near)
			return -ENOMEM;
		memcpy(endpoint->near, mailbox, offsetof(struct nagi_mailbox, payload));
		endpoint->near->signals_sent = 0; /* They come with the first request. */
		smp_store_release(&mailbox->crossing.reflection, address);
	}
	return xa_insert(&link->endpoints, endpoint->slot, endpoint, GFP_KERNEL);
}

void nagi_answer_across(struct nagi_endpoint *endpoint)
{
	struct nagi_mailbox *near = endpoint->near;

	endpoint->mailbox->usage = near->usage;
	/* Whoever has trusted the near facts has made its own writes before the thread goes on. */
	smp_store_mb(endpoint->facts, endpoint->mailbox);
	near->answered = near->asked;
	smp_store_release(&endpoint->mailbox->answered, near->answered);
}

/* Never inlined, so that a profile tells polling from work. */
static noinline bool nagi_poll_for_receipt(const struct nagi_mailbox *near)
{
	const u64 deadline = local_clock() + TIME_TO_TAKE_NS;

	while (READ_ONCE(near->crossing.taken) != near->answered) {
		if (READ_ONCE(near->thread_asleep) || local_clock() > deadline)
			return false;
		cpu_relax();
	}
	return true;
}

void nagi_wake_across(struct nagi_endpoint *endpoint)
{
	const unsigned int core = min(endpoint->near->core, endpoint->link->core_count - 1);

	if (nagi_poll_for_receipt(endpoint->near))
		endpoint->failed_polls = 0;
	else
		nagi_ring(endpoint->link, core, endpoint->slot);
}

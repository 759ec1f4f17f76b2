// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/link/link.h"

#include "linux-driver/link/clock.h"
#include "linux-driver/link/doorbell.h"
#include "linux-driver/link/seed.h"
#include "linux-driver/card/memory.h"

u64 nagi_to_lwk(const struct nagi_link *link, phys_addr_t address)
{
	const struct nagi_card *card = link->card;

	if (!card)
		return address;
	return nagi_lies_on_card(card, address) ? address - card->aperture
						: card->ops->reach(card, address);
}

int nagi_link_init(struct nagi_link *link, struct nagi_run *run)
{
	if (nagi_allocation_fails() || init_srcu_struct(&link->users))
		return -ENOMEM;
	link->run = run;
	link->boot = run->boot;
	link->card = run->card;
	link->device = run->card ? run->card->index : 0;
	link->span = U64_MAX;
	if (link->card) {
		link->aperture = link->card->aperture;
		link->lowest = link->card->start;
		link->span = link->card->lwk_end - link->card->start;
	}
	link->core_count = run->core_count;
	link->cycles_khz = run->boot->cycles_khz;
	xa_init(&link->endpoints);
	xa_init(&link->reflections);
	mutex_init(&link->all_calls_lock);
	for_each_channel(channel, link) {
		const struct nagi_run_core *core = &run->cores[channel - link->channels];

		channel->link = link;
		channel->record = core->record;
		channel->cpu = core->cpu;
		channel->linux_cpu = core->linux_cpu;
		mutex_init(&channel->call_lock);
		spin_lock_init(&channel->ring_lock);
	}
	nagi_clock_start(link);
	nagi_seed_start(link);
	return 0;
}

bool nagi_link_kill(struct nagi_link *link)
{
	if (xchg(&link->dead, true))
		return false;
	nagi_clock_stop(link);
	nagi_seed_stop(link);
	nagi_wake_all_endpoints(link);
	synchronize_srcu(&link->users);
	synchronize_rcu(); /* For the doorbell. */
	return true;
}

void nagi_link_destroy(struct nagi_link *link)
{
	unsigned long slot;
	void *reflection;

	xa_for_each(&link->reflections, slot, reflection)
		kfree(reflection);
	xa_destroy(&link->reflections);
	for_each_channel(channel, link) {
		if (link->card)
			kfree(channel->near);
	}
	xa_destroy(&link->endpoints);
	cleanup_srcu_struct(&link->users);
}

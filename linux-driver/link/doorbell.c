// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/link/doorbell.h"

#include "linux-driver/link/card_reflection.h"
#include "linux-driver/link/endpoint.h"
#include "linux-driver/machine/machine.h"
#include "linux-driver/partition/cpus.h"

static void wake(const struct nagi_endpoint *endpoint)
{
	struct task_struct *task = endpoint ? smp_load_acquire(&endpoint->task) : NULL;

	if (task && atomic_read(&endpoint->state) == NAGI_ENDPOINT_BUSY)
		wake_up_process(task);
}

void nagi_wake_all_endpoints(struct nagi_link *link)
{
	struct nagi_endpoint *endpoint;
	unsigned long slot;

	rcu_read_lock();
	xa_for_each(&link->endpoints, slot, endpoint)
		wake(endpoint);
	rcu_read_unlock();
}

static irqreturn_t answer_doorbell(int irq, void *first)
{
	const struct nagi_channel_end *channel = first;
	u32 slots[NAGI_BELL_CELLS];
	u32 count;

	rcu_read_lock();
	count = READ_ONCE(channel->link->dead) ? 0 : nagi_bell_take(channel->bell, slots);
	for (u32 i = 0; i < count; i++)
		wake(nagi_endpoint_at(channel->link, slots[i]));
	rcu_read_unlock();
	return IRQ_HANDLED;
}

static irqreturn_t answer_card(int irq, void *data)
{
	const struct nagi_channel_end *channel = data;
	u32 slot;

	rcu_read_lock();
	while (!READ_ONCE(channel->link->dead) &&
	       nagi_ring_pop(&channel->near->from_card, &channel->record->channel.from_card, &slot))
		wake(nagi_endpoint_at(channel->link, slot));
	rcu_read_unlock();
	return IRQ_HANDLED;
}

static int take_interrupt(struct nagi_channel_end *channel, const char *name,
			  struct nagi_refusal *why)
{
	struct nagi_card *card = channel->link->card;
	u64 *route = &channel->record->doorbell;
	int irq;

	if (!nagi_hold_linux_cpu(channel->linux_cpu))
		return nagi_refuse(why, -EINVAL,
				   "CPU %u cannot take interrupts: it is not online in Linux",
				   channel->linux_cpu);
	irq = card ? card->ops->request_doorbell(card, channel->cpu, channel->linux_cpu,
						 answer_card, name, channel, route)
		   : nagi_request_doorbell(channel->linux_cpu, channel->bell, answer_doorbell, name,
					   channel, route);
	if (irq < 0) {
		nagi_drop_linux_cpu(channel->linux_cpu);
		return nagi_refuse(why, irq, "CPU %u has no interrupt to spare (%pe)",
				   channel->linux_cpu, ERR_PTR(irq));
	}
	channel->irq = irq;
	return 0;
}

static int connect_across(struct nagi_channel_end *channel, const char *name,
			  struct nagi_refusal *why)
{
	channel->near = nagi_new_reflection(channel->link, sizeof(*channel->near),
					    &channel->record->reflection);
	return channel->near ? take_interrupt(channel, name, why) : -ENOMEM;
}

static int connect(struct nagi_channel_end *channel, const char *name, struct nagi_refusal *why)
{
	channel->near = &channel->record->channel;
	channel->record->reflection = virt_to_phys(channel->near);

	for_each_channel(first, channel->link) {
		if (first->irq && first->linux_cpu == channel->linux_cpu &&
		    first->cores_on_bell < NAGI_BELL_CELLS) {
			channel->record->doorbell = first->record->doorbell;
			channel->record->bell = first->record->bell;
			first->cores_on_bell++;
			return 0;
		}
	}
	channel->bell = &channel->record->channel.to_linux;
	channel->record->bell = virt_to_phys(channel->bell);
	channel->cores_on_bell = 1;
	return take_interrupt(channel, name, why);
}

int nagi_connect_doorbells(struct nagi_link *link, const char *name, struct nagi_refusal *why)
{
	for_each_channel(channel, link) {
		const int err = (link->card ? connect_across : connect)(channel, name, why);

		if (err)
			return err;
	}
	return 0;
}

void nagi_disconnect_doorbells(struct nagi_link *link)
{
	for_each_channel(channel, link) {
		if (!channel->irq)
			continue;
		if (link->card)
			link->card->ops->free_doorbell(link->card, channel->irq, channel);
		else
			nagi_free_doorbell(channel->irq, channel);
		nagi_drop_linux_cpu(channel->linux_cpu);
		channel->irq = 0;
	}
}

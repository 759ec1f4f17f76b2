// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/link/channel.h"

#include <linux/delay.h>
#include <linux/sched/clock.h>

#include "linux-driver/machine/machine.h"

#define POLLING_NS (100 * NSEC_PER_USEC)
#define PATIENCE (10 * HZ)

struct wait {
	u64 start_ns;
	u64 progress;
	unsigned long deadline;
};

static struct wait start_wait(void)
{
	return (struct wait){ local_clock(), 0, jiffies + PATIENCE };
}

static void interrupt(const struct nagi_channel_end *channel)
{
	struct nagi_card *card = channel->link->card;

	if (card)
		card->ops->interrupt_core(card, channel->cpu);
	else
		nagi_interrupt_core(channel->record);
}

static void check_progress(struct nagi_link *link, const struct nagi_channel_end *channel,
			   struct wait *wait)
{
	const u64 progress = READ_ONCE(channel->record->progress);

	if (progress != wait->progress) {
		wait->progress = progress;
		wait->deadline = jiffies + PATIENCE;
	} else if (time_after(jiffies, wait->deadline)) {
		WRITE_ONCE(link->run->is_unresponsive, true);
	}
}

/*
 * Returns false once the cores are stopped. It does not give up sooner, since a core that has not
 * answered may still map what Linux is about to free. The watchdog stops a core that we find
 * unresponsive.
 */
static bool keep_waiting(struct nagi_link *link, const struct nagi_channel_end *channel,
			 struct wait *wait)
{
	const u64 waited = local_clock() - wait->start_ns;

	if (waited < POLLING_NS) {
		cpu_relax();
	} else if (waited < 20 * NSEC_PER_MSEC) {
		usleep_range(20, 50);
	} else {
		schedule_timeout_uninterruptible(1);
		check_progress(link, channel, wait);
	}
	return !READ_ONCE(link->dead);
}

/* Never inlined, so that a profile tells polling from work. */
static noinline bool nagi_poll_for_result(const struct nagi_call *call)
{
	for (int look = 0; look < NAGI_LOOKS_BETWEEN_PAUSES; look++) {
		if (smp_load_acquire(&call->answered) == call->asked)
			return true;
	}
	return false;
}

static bool await_answer(struct nagi_link *link, const struct nagi_channel_end *channel)
{
	const struct nagi_call *call = &channel->near->call;
	struct wait wait = start_wait();

	while (!nagi_poll_for_result(call)) {
		if (!keep_waiting(link, channel, &wait))
			return false;
	}
	return true;
}

static void post(struct nagi_channel_end *channel, const struct nagi_order *order)
{
	struct nagi_call *call = &channel->record->channel.call;
	const u32 number = channel->near->call.asked + 1;

	lockdep_assert_held(&channel->call_lock);
	call->command = order->command;
	call->space = order->space;
	memcpy(call->args, order->args, sizeof(call->args));
	call->size = order->payload_size;
	if (!order->only_comes_back)
		memcpy(call->page, order->payload, order->payload_size);
	smp_store_release(&call->asked, number);
	WRITE_ONCE(channel->near->call.asked, number);
	interrupt(channel);
}

long nagi_call(struct nagi_link *link, unsigned int core, const struct nagi_order *order)
{
	struct nagi_channel_end *channel = &link->channels[core];
	long result = -ENXIO;
	int token;

	mutex_lock(&channel->call_lock);
	/* An injected failure is posted, and never answered. */
	if (nagi_enter(link, &token) && await_answer(link, channel)) {
		post(channel, order);
		if (await_answer(link, channel)) {
			result = channel->near->call.result;
			memcpy(order->payload, channel->near->call.page, order->payload_size);
		}
	}
	nagi_leave(link, token);
	mutex_unlock(&channel->call_lock);
	return result;
}

static bool await_all_answers(struct nagi_link *link)
{
	for_each_channel(channel, link) {
		if (!await_answer(link, channel))
			return false;
	}
	return true;
}

int nagi_call_all(struct nagi_link *link, const struct nagi_order *order)
{
	int err = -ENXIO;
	int token;

	mutex_lock(&link->all_calls_lock);
	for_each_channel(channel, link)
		mutex_lock_nest_lock(&channel->call_lock, &link->all_calls_lock);
	if (nagi_enter(link, &token) && await_all_answers(link)) {
		/* The first cores wait for the last, and would look hung if we were held up. */
		preempt_disable();
		for_each_channel(channel, link)
			post(channel, order);
		preempt_enable();
		err = await_all_answers(link) ? 0 : -ENXIO;
	}
	nagi_leave(link, token);
	for_each_channel(channel, link)
		mutex_unlock(&channel->call_lock);
	mutex_unlock(&link->all_calls_lock);
	return err;
}

int nagi_inject(struct nagi_link *link, unsigned int core, enum nagi_command command)
{
	const struct nagi_order order = { .command = command };
	struct nagi_channel_end *channel;
	int err = -ENXIO;
	int token;

	if (core >= link->core_count)
		return -EINVAL;
	channel = &link->channels[core];
	mutex_lock(&channel->call_lock);
	if (nagi_enter(link, &token)) {
		const struct nagi_call *call = &channel->near->call;

		err = READ_ONCE(call->answered) == call->asked ? 0 : -EBUSY;
		if (!err)
			post(channel, &order);
	}
	nagi_leave(link, token);
	mutex_unlock(&channel->call_lock);
	return err;
}

static bool push(struct nagi_channel_end *channel, u32 slot)
{
	bool pushed;

	spin_lock(&channel->ring_lock);
	pushed = nagi_ring_push(&channel->near->to_lwk, &channel->record->channel.to_lwk, slot);
	spin_unlock(&channel->ring_lock);
	return pushed;
}

void nagi_ring(struct nagi_link *link, unsigned int core, u32 slot)
{
	struct nagi_channel_end *channel = &link->channels[core];

	if (!push(channel, slot)) {
		struct wait wait = start_wait();

		do {
			if (!keep_waiting(link, channel, &wait))
				return;
		} while (!push(channel, slot));
	}
	interrupt(channel);
}

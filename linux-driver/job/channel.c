// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/channel.h"

#include <linux/delay.h>
#include <linux/sched/clock.h>

#define POLLING_NS (100 * NSEC_PER_USEC)
#define PATIENCE (10 * HZ)

struct vigil {
	u64 start_ns;
	u64 progress;
	unsigned long deadline;
};

static struct vigil start_vigil(const struct nagi_link *link)
{
	return (struct vigil){ local_clock(), READ_ONCE(link->record->progress),
			       jiffies + PATIENCE };
}

/*
 * Returns false once the cores are stopped. It does not give up sooner, since a core that has not
 * answered may still map what Linux is about to free. The watchdog stops a core that we find
 * unresponsive.
 */
static bool keep_waiting(struct nagi_lwk *lwk, const struct nagi_link *link, struct vigil *vigil)
{
	const u64 waited = local_clock() - vigil->start_ns;
	const u64 progress = READ_ONCE(link->record->progress);

	if (waited < POLLING_NS)
		cpu_relax();
	else if (waited < 20 * NSEC_PER_MSEC)
		usleep_range(20, 50);
	else
		schedule_timeout_uninterruptible(1);

	if (progress != vigil->progress) {
		vigil->progress = progress;
		vigil->deadline = jiffies + PATIENCE;
	} else if (time_after(jiffies, vigil->deadline)) {
		WRITE_ONCE(lwk->unresponsive, true);
	}
	return !READ_ONCE(lwk->dead);
}

static bool await_answer(struct nagi_lwk *lwk, const struct nagi_link *link)
{
	const struct nagi_call *call = &link->record->channel.call;
	struct vigil vigil = start_vigil(link);

	while (smp_load_acquire(&call->answered) != call->asked) {
		if (!keep_waiting(lwk, link, &vigil))
			return false;
	}
	return true;
}

static void post(struct nagi_link *link, const struct nagi_order *order)
{
	struct nagi_call *call = &link->record->channel.call;

	lockdep_assert_held(&link->call_lock);
	call->command = order->command;
	call->space = order->space;
	memcpy(call->args, order->args, sizeof(call->args));
	memcpy(call->page, order->payload, order->payload_size);
	smp_store_release(&call->asked, call->asked + 1);
	nagi_interrupt_core(link->record);
}

long nagi_call(struct nagi_lwk *lwk, unsigned int core, const struct nagi_order *order)
{
	struct nagi_link *link = &lwk->links[core];
	long result = -ENXIO;
	int token;

	mutex_lock(&link->call_lock);
	/* An injected failure is posted, and never answered. */
	if (nagi_enter(lwk, &token) && await_answer(lwk, link)) {
		post(link, order);
		if (await_answer(lwk, link)) {
			result = link->record->channel.call.result;
			memcpy(order->payload, link->record->channel.call.page,
			       order->payload_size);
		}
	}
	nagi_leave(lwk, token);
	mutex_unlock(&link->call_lock);
	return result;
}

#define for_each_link(link, lwk)                                                                   \
	for (struct nagi_link *link = (lwk)->links; link < (lwk)->links + (lwk)->core_count; link++)

static bool await_all_answers(struct nagi_lwk *lwk)
{
	for_each_link(link, lwk) {
		if (!await_answer(lwk, link))
			return false;
	}
	return true;
}

int nagi_call_all(struct nagi_lwk *lwk, const struct nagi_order *order)
{
	int err = -ENXIO;
	int token;

	for_each_link(link, lwk)
		mutex_lock_nest_lock(&link->call_lock, &lwk->lock);
	if (nagi_enter(lwk, &token) && await_all_answers(lwk)) {
		/* The first cores wait for the last, and would look hung if we were held up. */
		preempt_disable();
		for_each_link(link, lwk)
			post(link, order);
		preempt_enable();
		err = await_all_answers(lwk) ? 0 : -ENXIO;
	}
	nagi_leave(lwk, token);
	for_each_link(link, lwk)
		mutex_unlock(&link->call_lock);
	return err;
}

int nagi_lwk_inject(struct nagi_lwk *lwk, unsigned int core, enum nagi_command command)
{
	const struct nagi_order order = { .command = command };
	struct nagi_link *link;
	int err = -ENXIO;
	int token;

	if (core >= lwk->core_count)
		return -EINVAL;
	link = &lwk->links[core];
	mutex_lock(&link->call_lock);
	if (nagi_enter(lwk, &token)) {
		const struct nagi_call *call = &link->record->channel.call;

		err = READ_ONCE(call->answered) == call->asked ? 0 : -EBUSY;
		if (!err)
			post(link, &order);
	}
	nagi_leave(lwk, token);
	mutex_unlock(&link->call_lock);
	return err;
}

static bool push(struct nagi_link *link, u32 slot)
{
	bool pushed;

	spin_lock(&link->ring_lock);
	pushed = nagi_ring_push(&link->record->channel.to_lwk, slot);
	spin_unlock(&link->ring_lock);
	return pushed;
}

void nagi_ring(struct nagi_lwk *lwk, unsigned int core, u32 slot)
{
	struct nagi_link *link = &lwk->links[core];

	if (!push(link, slot)) {
		struct vigil vigil = start_vigil(link);

		do {
			if (!keep_waiting(lwk, link, &vigil))
				return;
		} while (!push(link, slot));
	}
	nagi_interrupt_core(link->record);
}

bool nagi_lwk_unresponsive(struct nagi_lwk *lwk)
{
	return READ_ONCE(lwk->unresponsive);
}

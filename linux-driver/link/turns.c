// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/link/turns.h"

#include <linux/sched/clock.h>

#include "linux-driver/link/mailbox.h"

#define TURNS_BEFORE_SLEEP 2

/* Less than any slice of Linux's scheduler. */
#define LONGEST_TURN_NS (500 * NSEC_PER_USEC)

/*
 * Only a task that wakes can get ahead of one that computes. So once a turn has been long, a CPU's
 * shadows sleep instead, for so long that the next long turn costs them little.
 */
#define PAUSE_AFTER_LONG_TURN HZ

struct turns {
	unsigned long count;
	u64 paused_until;
};
static DEFINE_PER_CPU(struct turns, turns_of_cpu);

/* A task that moves meanwhile may miscount, which at worst costs a pause. */
static bool give_way(void)
{
	struct turns *turns = raw_cpu_ptr(&turns_of_cpu);
	const unsigned long before = turns->count++;
	const u64 start = local_clock();

	if (get_jiffies_64() < turns->paused_until)
		return false;
	yield();
	if (turns == raw_cpu_ptr(&turns_of_cpu) &&
	    local_clock() - start > (turns->count - before) * LONGEST_TURN_NS)
		turns->paused_until = get_jiffies_64() + PAUSE_AFTER_LONG_TURN;
	return true;
}

bool nagi_take_turns(struct nagi_endpoint *endpoint)
{
	if (!nagi_polling_ns(endpoint->failed_polls))
		return false;
	for (int turn = 0; turn < TURNS_BEFORE_SLEEP; turn++) {
		if (single_task_running() || signal_pending(current) || !give_way())
			break;
		if (nagi_has_request(endpoint)) {
			endpoint->failed_polls = 0;
			return true;
		}
	}
	return false;
}

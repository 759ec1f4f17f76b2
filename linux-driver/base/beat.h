/* SPDX-License-Identifier: GPL-2.0 */
/*
 * To wake an idle CPU costs more than any of the module's periodic work. So all of that falls due
 * at the same ticks.
 */
#ifndef NAGI_BASE_BEAT_H
#define NAGI_BASE_BEAT_H

#include <linux/jiffies.h>
#include <linux/workqueue.h>

#define NAGI_BEATS_PER_SECOND 4

/* In jiffies, and never zero. */
static inline unsigned long nagi_until_next_beat(void)
{
	const unsigned long beat = HZ / NAGI_BEATS_PER_SECOND;

	return beat - jiffies % beat;
}

/* It runs on the CPU that its timer has woken. A queue that is not bound would wake others. */
static inline void nagi_work_at_next_beat(struct delayed_work *work)
{
	schedule_delayed_work(work, nagi_until_next_beat());
}

#endif

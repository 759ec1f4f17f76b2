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
#define NAGI_STEPS_PER_BEAT 5

/* To the next beat, or sooner to a multiple of so many steps after the last. In jiffies, and never
 * zero. */
static inline unsigned long nagi_until_step(unsigned int steps)
{
	const unsigned long beat = HZ / NAGI_BEATS_PER_SECOND;
	const unsigned long stride = steps * DIV_ROUND_UP(beat, NAGI_STEPS_PER_BEAT);
	const unsigned long place = jiffies % beat;

	return min(beat - place, stride - place % stride);
}

/* It runs on the CPU that its timer has woken. A queue that is not bound would wake others. */
static inline void nagi_work_at_step(struct delayed_work *work, unsigned int steps)
{
	schedule_delayed_work(work, nagi_until_step(steps));
}

#endif

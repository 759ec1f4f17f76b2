// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/link/clock.h"

#include <linux/pvclock_gtod.h>
#include <linux/timekeeper_internal.h>

/* Linux calls it, under the timekeeper's lock, whenever its clocks advance or are set. */
static int publish(struct notifier_block *listener, unsigned long was_set, void *timekeeper)
{
	struct nagi_link *link = container_of(listener, struct nagi_link, clock_listener);
	struct nagi_clock *clock = &link->boot->clock;
	const struct timekeeper *keeper = timekeeper;
	const struct tk_read_base *base = &keeper->tkr_mono;
	const bool has_stepped = clock->realtime_offset != keeper->offs_real ||
				 clock->boottime_offset != keeper->offs_boot ||
				 clock->tai_offset != keeper->offs_tai;

	WRITE_ONCE(clock->version, clock->version + 1);
	smp_wmb();
	if (nagi_counts_cycles(base->clock)) {
		clock->base_cycles = base->cycle_last;
		clock->base_ns = base->base + (base->xtime_nsec >> base->shift);
		clock->scale = ((u64)base->mult << 32) >> base->shift;
	} else {
		/* In this order the LWK's clock can only lag, so no sleep until a time ends early.
		 */
		clock->base_ns = ktime_get_mono_fast_ns();
		clock->base_cycles = nagi_cycles();
		clock->scale = div_u64((u64)NSEC_PER_MSEC << 32, link->cycles_khz);
	}
	clock->realtime_offset = keeper->offs_real;
	clock->boottime_offset = keeper->offs_boot;
	clock->tai_offset = keeper->offs_tai;
	smp_store_release(&clock->version, clock->version + 1);
	if (has_stepped)
		smp_store_release(&link->clock_steps, link->clock_steps + 1);
	return NOTIFY_OK;
}

void nagi_clock_start(struct nagi_link *link)
{
	link->host_khz = nagi_cycles_khz();
	link->boot->clock.tick_offset = jiffies64_to_nsecs(get_jiffies_64()) - ktime_get_ns();
	if (link->card)
		return;
	link->clock_listener.notifier_call = publish;
	pvclock_gtod_register_notifier(&link->clock_listener);
}

void nagi_clock_stop(struct nagi_link *link)
{
	if (link->card)
		nagi_card_clock_stop(link);
	else
		pvclock_gtod_unregister_notifier(&link->clock_listener);
}

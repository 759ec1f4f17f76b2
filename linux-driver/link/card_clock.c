// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/link/card_clock.h"

#include <linux/delay.h>
#include <linux/device.h>
#include <linux/hrtimer.h>
#include <linux/pvclock_gtod.h>
#include <linux/timekeeper_internal.h>

#include "linux-driver/base/beat.h"
#include "linux-driver/link/link.h"
#include "linux-driver/machine/processor.h"

#define MS_BETWEEN_FIRST_READINGS 10
#define DOUBT_AT_START 2000	 /* The boot waits until the rate is known to 1 in so many. */
#define URGENT_PACE (1ULL << 12) /* A change of 1 ppm does not wait for the beat. */

static struct nagi_link *link_of(struct nagi_card_clock *clock)
{
	return container_of(clock, struct nagi_link, card_clock);
}

static struct nagi_clock_page *page_of(struct nagi_card_clock *clock)
{
	return &link_of(clock)->boot->card_clock;
}

/* Linux's clock need not count cycles, so they only measure the way in from either end. */
static int ask_card(struct nagi_link *link, struct nagi_bracket *bracket)
{
	const u64 scale = nagi_scale_of(NSEC_PER_MSEC, link->host_khz);
	const u64 began_ns = ktime_get_raw_ns(), began = nagi_cycles();
	struct nagi_card_reading reading;
	const int err = link->card->ops->read_cycles(link->card, &reading);
	const u64 ended = nagi_cycles(), ended_ns = ktime_get_raw_ns();

	if (err)
		return err;
	*bracket = (struct nagi_bracket){ reading.cycles,
					  began_ns + nagi_scaled(reading.before - began, scale),
					  ended_ns - nagi_scaled(ended - reading.after, scale) };
	/* The counters of Linux's CPUs may disagree. */
	if (bracket->earliest_ns > bracket->latest_ns || bracket->latest_ns > ended_ns) {
		bracket->earliest_ns = began_ns;
		bracket->latest_ns = ended_ns;
	}
	return 0;
}

static int take_reading(struct nagi_card_clock *clock)
{
	struct nagi_bracket bracket;
	const int err = ask_card(link_of(clock), &bracket);

	if (err)
		return err;
	raw_spin_lock_irq(&clock->lock);
	write_seqcount_begin(&clock->fit_changes);
	nagi_fit_add(&clock->fit, bracket);
	write_seqcount_end(&clock->fit_changes);
	raw_spin_unlock_irq(&clock->lock);
	return 0;
}

u64 nagi_card_cycles(const struct nagi_card_clock *clock)
{
	struct nagi_fit_line line;
	unsigned int version;

	do {
		version = read_seqcount_begin(&clock->fit_changes);
		line = clock->fit.line;
	} while (read_seqcount_retry(&clock->fit_changes, version));
	return nagi_least_cycles(&line, ktime_get_raw_fast_ns());
}

/* Twice for each change of the page. */
static void raise_version(struct nagi_card_clock *clock)
{
	lockdep_assert_held(&clock->lock);
	wmb();
	WRITE_ONCE(page_of(clock)->version, ++clock->version);
	wmb();
}

static struct nagi_clock_leg as_monotonic(const struct nagi_linux_time *time,
					  struct nagi_clock_leg raw)
{
	raw.start_ns = time->monotonic_ns + nagi_scaled(raw.start_ns - time->raw_ns, time->pace);
	raw.scale = nagi_scaled(raw.scale, time->pace);
	return raw;
}

/*
 * A reader that had the old course must have read its counter before the new leg starts. A write
 * may be on its way for any time, but no read passes it. So after the read, all such are done.
 */
static u64 shut_out_readers(struct nagi_card_clock *clock)
{
	raise_version(clock);
	mb();
	READ_ONCE(page_of(clock)->version);
	rmb();
	return nagi_most_cycles(&clock->fit, ktime_get_raw_fast_ns());
}

/* A clock that is behind ends waits early, so it catches up long before the next beat. */
static void add_leg(struct nagi_clock_course *course, struct nagi_clock_leg aim, u64 beat)
{
	const bool is_behind = nagi_time_on_course(course, aim.start_cycles) < aim.start_ns;

	nagi_add_leg(course, aim, is_behind ? beat / 16 : beat);
}

static void steer(struct nagi_card_clock *clock)
{
	const u64 beat = (u64)link_of(clock)->cycles_khz * MSEC_PER_SEC / NAGI_BEATS_PER_SECOND;
	const struct nagi_fit_line *line = &clock->fit.line;
	struct nagi_clock_page *page = page_of(clock);
	struct nagi_clock_leg raw, monotonic;

	if (nagi_least_cycles(line, ktime_get_raw_fast_ns()) < clock->raw.later.start_cycles)
		return;
	raw = nagi_aim(line, shut_out_readers(clock));
	monotonic = as_monotonic(&clock->linux_time, raw);
	if (!clock->is_started) {
		clock->raw.later = raw;
		clock->monotonic.later = monotonic;
	}
	add_leg(&clock->raw, raw, beat);
	add_leg(&clock->monotonic, monotonic, beat);
	page->raw = clock->raw;
	page->monotonic = clock->monotonic;
	raise_version(clock);

	clock->pace = clock->linux_time.pace;
	WRITE_ONCE(clock->most_lead_ns,
		   max(nagi_most_lead(line, raw, &clock->raw, 2 * beat),
		       nagi_most_lead(line, monotonic, &clock->monotonic, 2 * beat)));
	WRITE_ONCE(page->most_lead_ns, clock->most_lead_ns);
}

static u64 time_of(const struct tk_read_base *base)
{
	return base->base + (base->xtime_nsec >> base->shift);
}

/* Linux calls it, under the timekeeper's lock, whenever its clocks advance or are set. */
static int follow_linux(struct notifier_block *listener, unsigned long was_set, void *timekeeper)
{
	struct nagi_card_clock *clock = container_of(listener, struct nagi_card_clock, listener);
	const struct timekeeper *keeper = timekeeper;
	const struct nagi_linux_time time = {
		time_of(&keeper->tkr_raw),
		time_of(&keeper->tkr_mono),
		nagi_scale_of(keeper->tkr_mono.mult, keeper->tkr_raw.mult),
		{ keeper->offs_real, keeper->offs_boot, keeper->offs_tai },
		sys_tz,
	};
	struct nagi_link *link = link_of(clock);

	raw_spin_lock(&clock->lock);
	if (memcmp(&time.offsets, &clock->linux_time.offsets, sizeof(time.offsets))) {
		raise_version(clock);
		page_of(clock)->offsets = time.offsets;
		raise_version(clock);
		smp_store_release(&link->clock_steps, link->clock_steps + 1);
	}
	if (memcmp(&time.zone, &clock->linux_time.zone, sizeof(time.zone))) {
		WRITE_ONCE(page_of(clock)->minutes_west, time.zone.tz_minuteswest);
		WRITE_ONCE(page_of(clock)->daylight_saving, time.zone.tz_dsttime);
	}
	clock->linux_time = time;
	if (clock->is_started && abs((s64)(time.pace - clock->pace)) > URGENT_PACE)
		steer(clock);
	raw_spin_unlock(&clock->lock);
	return NOTIFY_OK;
}

static void publish(struct nagi_card_clock *clock)
{
	raw_spin_lock_irq(&clock->lock);
	steer(clock);
	clock->is_started = true;
	raw_spin_unlock_irq(&clock->lock);
}

/* Without a reading the clocks keep their course. The watchdog judges a card that stays silent. */
static void on_beat(struct work_struct *work)
{
	struct nagi_card_clock *clock =
		container_of(to_delayed_work(work), struct nagi_card_clock, work);

	if (!take_reading(clock))
		publish(clock);
	nagi_work_at_step(&clock->work, NAGI_STEPS_PER_BEAT);
}

/* Returns whether there are enough to tell a rate. */
static bool take_first_readings(struct nagi_card_clock *clock)
{
	struct nagi_fit_line *line = &clock->fit.line;

	line->scale = nagi_scale_of(NSEC_PER_MSEC, link_of(clock)->cycles_khz);
	line->doubt = line->scale / 4;
	for (int round = 0; round < NAGI_FIT_READINGS; round++) {
		if (!take_reading(clock) && line->doubt < line->scale / DOUBT_AT_START)
			break;
		msleep(MS_BETWEEN_FIRST_READINGS);
	}
	return clock->fit.count > 1;
}

int nagi_card_clock_start(struct nagi_link *link, struct nagi_refusal *why)
{
	struct nagi_card_clock *clock = &link->card_clock;

	if (!link->card)
		return 0;
	raw_spin_lock_init(&clock->lock);
	seqcount_raw_spinlock_init(&clock->fit_changes, &clock->lock);
	if (!take_first_readings(clock))
		return nagi_refuse(why, -EIO, "the card does not tell its cycle counter");

	page_of(clock)->resolution_ns = hrtimer_resolution;
	page_of(clock)->coarse_resolution_ns = TICK_NSEC;
	clock->listener.notifier_call = follow_linux;
	pvclock_gtod_register_notifier(&clock->listener);
	publish(clock);
	dev_info(link->card->device,
		 "its clocks lead Linux's by 0 to %llu ns, after a round trip of %llu ns\n",
		 READ_ONCE(clock->most_lead_ns), nagi_width_of(&clock->fit.readings[0]));
	INIT_DELAYED_WORK(&clock->work, on_beat);
	nagi_work_at_step(&clock->work, NAGI_STEPS_PER_BEAT);
	return 0;
}

void nagi_card_clock_stop(struct nagi_link *link)
{
	struct nagi_card_clock *clock = &link->card_clock;

	if (!clock->is_started)
		return;
	cancel_delayed_work_sync(&clock->work);
	pvclock_gtod_unregister_notifier(&clock->listener);
}

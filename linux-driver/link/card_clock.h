/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps a card's clocks with Linux's. They err ahead, so that a wait which Linux has timed is over
 * by the card's clock too, and no file or message comes from the future.
 */
#ifndef NAGI_LINK_CARD_CLOCK_H
#define NAGI_LINK_CARD_CLOCK_H

#include <linux/notifier.h>
#include <linux/seqlock.h>
#include <linux/workqueue.h>

#include "linux-driver/base/failure.h"
#include "linux-driver/link/clock_fit.h"

struct nagi_link;

/* Linux's clocks, as of their last change. */
struct nagi_linux_time {
	u64 raw_ns, monotonic_ns;
	u64 pace; /* The scale from the first to the second, which NTP sets. */
	struct nagi_clock_offsets offsets;
	struct timezone zone;
};

struct nagi_card_clock {
	struct notifier_block listener;
	struct delayed_work work;
	bool is_started;

	raw_spinlock_t lock; /* For the rest, and the page. It comes after the timekeeper's. */
	seqcount_raw_spinlock_t fit_changes;
	struct nagi_fit fit;
	struct nagi_linux_time linux_time;

	/* What the page has, so that nobody need read it. */
	u32 version;
	struct nagi_clock_course monotonic, raw;
	u64 pace;
	u64 most_lead_ns;
};

/* Before any core starts. Neither does anything unless the LWK is on a card. */
int nagi_card_clock_start(struct nagi_link *link, struct nagi_refusal *why);
void nagi_card_clock_stop(struct nagi_link *link);

/* What the card's counter has reached at least. */
u64 nagi_card_cycles(const struct nagi_card_clock *clock);

#endif

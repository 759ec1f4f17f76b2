/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds out from bracketed readings what time Linux has at each of a card's cycles, and steers a
 * clock by that. It works with limits, not averages, so a slow reading does no harm. Times are
 * CLOCK_MONOTONIC_RAW's. It needs nothing of Linux's, so that the host can test it.
 */
#ifndef NAGI_LINK_CLOCK_FIT_H
#define NAGI_LINK_CLOCK_FIT_H

#include "ihk/abi/clock.h"

#define NAGI_FIT_READINGS 32
#define NAGI_FIT_WANDER 500000 /* While it remembers a reading, the rate moves by 1 in so many. */
#define NAGI_FIT_SLEW 8	       /* A correction changes a clock's rate by at most 1 in so many. */

/* The card's counter had that value between those times. */
struct nagi_bracket {
	__u64 cycles, earliest_ns, latest_ns;
};

/* The true scale is within `doubt` of `scale`. */
struct nagi_fit_line {
	struct nagi_bracket point;
	__u64 scale, doubt;
};

/* Start with zeros, and a guess at the line's scale and doubt. */
struct nagi_fit {
	struct nagi_fit_line line; /* Its point is at the newest reading. */
	unsigned int count;
	struct nagi_bracket readings[NAGI_FIT_READINGS]; /* The newest first. */
};

/* The scale that makes @amount of @unit. */
static inline __u64 nagi_scale_of(__u64 amount, __u64 unit)
{
	for (; amount >> 32; unit >>= 1)
		amount >>= 1;
	return (amount << 32) / (unit ? unit : 1);
}

static inline __u64 nagi_width_of(const struct nagi_bracket *bracket)
{
	return bracket->latest_ns - bracket->earliest_ns;
}

/* For @cycles at or after the line's point. */
static inline struct nagi_bracket nagi_foresee(const struct nagi_fit_line *line, __u64 cycles)
{
	const __u64 elapsed = cycles - line->point.cycles;
	const struct nagi_bracket then = {
		cycles, line->point.earliest_ns + nagi_scaled(elapsed, line->scale - line->doubt),
		line->point.latest_ns + nagi_scaled(elapsed, line->scale + line->doubt)
	};

	return then;
}

/* The counter has reached this by that time. */
static inline __u64 nagi_least_cycles(const struct nagi_fit_line *line, __u64 ns)
{
	const __u64 elapsed = nagi_excess(ns, line->point.latest_ns);

	return line->point.cycles +
	       nagi_scaled(elapsed, nagi_scale_of(1ULL << 32, line->scale + line->doubt));
}

/* It has not passed this, even if its rate has moved a thousand times as far as it should. */
static inline __u64 nagi_most_cycles(const struct nagi_fit *fit, __u64 ns)
{
	const struct nagi_bracket *newest = &fit->readings[0];
	const __u64 scale = fit->line.scale - fit->line.doubt;
	const __u64 cycles =
		nagi_scaled(nagi_excess(ns, newest->earliest_ns), nagi_scale_of(1ULL << 32, scale));

	return newest->cycles + cycles + cycles / (NAGI_FIT_WANDER / 1000) + 1;
}

/* From the tightest of the oldest third, to the reading that leaves the least doubt. */
static inline void nagi_fit_scale(struct nagi_fit *fit)
{
	const struct nagi_bracket *old = &fit->readings[fit->count - 1];
	__u64 least_doubt = ~0ULL;

	for (unsigned int age = fit->count - fit->count / 3; age < fit->count; age++) {
		if (nagi_width_of(&fit->readings[age]) < nagi_width_of(old))
			old = &fit->readings[age];
	}
	for (const struct nagi_bracket *young = fit->readings; young < old; young++) {
		const __u64 cycles = young->cycles - old->cycles;
		const __u64 most = nagi_scale_of(young->latest_ns - old->earliest_ns, cycles);
		const __u64 least = nagi_scale_of(young->earliest_ns - old->latest_ns, cycles);
		const __u64 doubt = (most - least) / 2 + most / NAGI_FIT_WANDER + 1;

		if (doubt < least_doubt && doubt < most / 4) {
			fit->line.scale = least + (most - least) / 2;
			fit->line.doubt = least_doubt = doubt;
		}
	}
}

/* What all readings allow. Returns false if that is nothing. */
static inline bool nagi_fit_point(struct nagi_fit *fit)
{
	struct nagi_bracket *point = &fit->line.point;

	*point = fit->readings[0];
	for (unsigned int age = 1; age < fit->count; age++) {
		const struct nagi_fit_line from = { fit->readings[age], fit->line.scale,
						    fit->line.doubt };
		const struct nagi_bracket now = nagi_foresee(&from, point->cycles);

		if (now.earliest_ns > point->earliest_ns)
			point->earliest_ns = now.earliest_ns;
		if (now.latest_ns < point->latest_ns)
			point->latest_ns = now.latest_ns;
	}
	return point->earliest_ns <= point->latest_ns;
}

/* Readings that contradict each other tell of a leap in a counter or its rate. The old ones go. */
static inline void nagi_fit_add(struct nagi_fit *fit, struct nagi_bracket reading)
{
	const struct nagi_fit_line before = fit->line;

	if (fit->count && (reading.cycles <= before.point.cycles ||
			   reading.earliest_ns < fit->readings[0].latest_ns))
		return;
	if (fit->count < NAGI_FIT_READINGS)
		fit->count++;
	for (unsigned int age = fit->count - 1; age > 0; age--)
		fit->readings[age] = fit->readings[age - 1];
	fit->readings[0] = reading;
	nagi_fit_scale(fit);
	if (nagi_fit_point(fit))
		return;
	fit->count = 1;
	fit->line = before;
	fit->line.point = reading;
}

/*
 * Adds a leg that starts with @aim, and joins it after @cycles, or later if that would be too
 * steep. The course's later leg must have begun.
 */
static inline void nagi_add_leg(struct nagi_clock_course *course, struct nagi_clock_leg aim,
				__u64 cycles)
{
	const __u64 ns = nagi_time_on_course(course, aim.start_cycles);
	const __u64 error = ns < aim.start_ns ? aim.start_ns - ns : ns - aim.start_ns;
	__u64 change = nagi_scale_of(error, cycles);

	if (change > aim.scale / NAGI_FIT_SLEW) {
		change = aim.scale / NAGI_FIT_SLEW;
		cycles = nagi_scaled(error, nagi_scale_of(1ULL << 32, change));
	}
	aim.slew_cycles = cycles;
	aim.slew_scale = ns < aim.start_ns ? aim.scale + change : aim.scale - change;
	aim.start_ns = ns;
	course->earlier = course->later;
	course->later = aim;
}

/* The latest time that Linux may have, from @cycles on. */
static inline struct nagi_clock_leg nagi_aim(const struct nagi_fit_line *line, __u64 cycles)
{
	const struct nagi_clock_leg aim = { cycles, nagi_foresee(line, cycles).latest_ns, 0, 0,
					    line->scale + line->doubt };

	return aim;
}

/* How far a course that was just steered to @aim may lead Linux's clock in the next @cycles. */
static inline __u64 nagi_most_lead(const struct nagi_fit_line *line, struct nagi_clock_leg aim,
				   const struct nagi_clock_course *course, __u64 cycles)
{
	const struct nagi_bracket end = nagi_foresee(line, aim.start_cycles + cycles);

	return nagi_excess(course->later.start_ns, aim.start_ns) + nagi_width_of(&end);
}

#endif

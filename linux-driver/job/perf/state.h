/* SPDX-License-Identifier: GPL-2.0 */
/* What a shadow keeps for its perf events. See meter.h. */
#ifndef NAGI_JOB_PERF_STATE_H
#define NAGI_JOB_PERF_STATE_H

#include <linux/types.h>

enum nagi_event_kind {
	NAGI_EVENT_CLOCK,

	/* Linux counts these as they happen to the shadow. */
	NAGI_EVENT_FAULTS,
	NAGI_EVENT_MINOR_FAULTS,
	NAGI_EVENT_MAJOR_FAULTS,
	NAGI_EVENT_SWITCHES,
	NAGI_EVENT_MIGRATIONS,

	NAGI_THREAD_TOTALS,
	NAGI_EVENT_HARDWARE = NAGI_THREAD_TOTALS,
	NAGI_EVENT_SILENT, /* It never happens on the LWK, but its times may be those of a group. */
	NAGI_EVENT_FOREIGN, /* It is left to Linux, as a tracepoint is. */
};

struct nagi_reading {
	u64 count, enabled_ns, running_ns;
};

/* One for each event that is not foreign. An event is reached only under its context's lock. */
struct nagi_dial {
	u64 id;
	enum nagi_event_kind kind;
	bool is_read;		  /* `last` is valid. */
	struct nagi_reading last; /* As we left the event. */
	bool is_enabled;
	bool is_counting; /* What the thread does goes to this event, and not to another CPU's. */

	u64 asked_period; /* Or frequency. Zero unless it samples. */
	u64 period;
	s64 left; /* Until the next sample. */
	u64 sampled_at_ns;

	/* Of a hardware event. */
	struct nagi_counter *counter; /* In the mailbox, or NULL. */
	s64 counter_value;	      /* As last seen. */
	bool offers_reading;	      /* Linux has marked it so. */
	bool is_readable;	      /* The program may read `counter` itself. */

	struct page *page; /* See page.h. */
};

struct nagi_meter_state {
	bool is_due;	  /* The shadow is to take stock before it sleeps on. */
	bool is_followed; /* Someone may read an event while the thread runs. */
	u64 signature;	  /* Of the events, as the dials have them. Zero if there are none. */
	u64 totals[NAGI_THREAD_TOTALS];

	/* The review reads those above. The rest is for the shadow's task. */
	bool is_in_call;
	unsigned int pinned; /* A bit for each context. */
	int cpu;	     /* Of Linux's, at the last answer. */
	unsigned int dial_count;
	struct nagi_dial *dials; /* By rising id. */
};

#endif

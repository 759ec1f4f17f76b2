/* SPDX-License-Identifier: GPL-2.0 */
/* The administrator's counters, summed over all threads of an LWK. Each shadow gets an event for
 * each. */
#ifndef NAGI_JOB_PERF_CENSUS_H
#define NAGI_JOB_PERF_CENSUS_H

#include <linux/mutex.h>

#include "ihk/abi/admin.h"

struct nagi_lwk;
struct nagi_shadow;

struct nagi_census {
	struct mutex lock; /* After a space's shadows_lock. */
	unsigned int size;
	struct nagi_counter_wish wishes[NAGI_INSTANCE_COUNTERS];
	u64 counts_of_ended[NAGI_INSTANCE_COUNTERS];
	struct list_head members;
};

/* Under the census's lock. */
struct nagi_census_member {
	struct list_head link;
	struct perf_event *events[NAGI_INSTANCE_COUNTERS];
};

void nagi_census_init(struct nagi_census *census);

/* For the administrator, one at a time. New counters replace the old, and none ends the census. */
int nagi_census_set(struct nagi_lwk *lwk, const struct nagi_counter_wish *wishes, unsigned int size,
		    struct nagi_refusal *why);
void nagi_census_enable(struct nagi_census *census, bool is_enabled);
void nagi_census_read(struct nagi_census *census, u64 *counts);

/* Once the shadow has a task, and a full barrier has passed. */
void nagi_join_census(struct nagi_shadow *shadow);
void nagi_leave_census(struct nagi_shadow *shadow);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Adds up what counts against each cgroup's memory limit, and makes room under it. Hold
 * nagi_budgets_lock. */
#ifndef NAGI_JOB_LIMITS_H
#define NAGI_JOB_LIMITS_H

#include <linux/sizes.h>

#include "linux-driver/job/cgroup.h"
#include "linux-driver/job/kill.h"

/* The least that an allowance grows by: near a limit, and while faults may take large pages. */
#define NAGI_SMALL_STEP SZ_256K
#define NAGI_LARGE_STEP SZ_4M

/* Those that have joined. */
extern struct list_head nagi_budget_spaces;

/* What all the limits above a process leave. */
struct nagi_headroom {
	bool is_limited, is_exceeded;
	s64 spare, plenty;
	s64 kept; /* How much of Linux's memory each process may withhold from reclaim. */
	struct nagi_space *victim; /* With a reference. */
	char reason[NAGI_REASON_SIZE];
};

/* Call nagi_leave() in either case. */
static inline struct nagi_space_record *nagi_enter_record(struct nagi_space *space, int *token)
	__acquires(&space->lwk->link.users)
{
	return nagi_enter(&space->lwk->link, token) && !space->budget.is_frozen
		       ? space->remote.record
		       : NULL;
}

/* For the limits from @own upwards. @asker, if there is one, wants so many more bytes. */
void nagi_check_limits(struct mem_cgroup *own, struct nagi_space *asker, s64 wanted,
		       struct nagi_headroom *headroom);

#endif

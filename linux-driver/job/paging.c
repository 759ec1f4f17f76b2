// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/paging.h"

/* So that the pages which Linux has not pinned can be evicted. */
static bool let_go(struct nagi_job *job)
{
	struct nagi_space *space;
	bool any = false;

	mutex_lock(&job->lwk->lock);
	list_for_each_entry(space, &job->lwk->spaces, link) {
		if (space->job == job)
			any |= nagi_window_let_go(&space->window, -1, 0, NAGI_GATE_OFFSET);
	}
	mutex_unlock(&job->lwk->lock);
	return any;
}

bool nagi_help_paging(struct nagi_space *space, int obstacle)
{
	struct nagi_job *job = space->job;

	if (obstacle != ENOSPC)
		return let_go(job);
	/* What is taken ahead counts against a cgroup's limit. */
	return nagi_far_grow(&job->far, &space->remote, space->mm,
			     !READ_ONCE(space->budget.is_limited));
}

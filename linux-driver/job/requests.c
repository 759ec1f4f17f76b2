// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/requests.h"

#include "linux-driver/job/affinity.h"
#include "linux-driver/job/budget.h"
#include "linux-driver/job/clone.h"
#include "linux-driver/job/obstacles.h"
#include "linux-driver/job/paging.h"
#include "linux-driver/job/perf/samples.h"
#include "linux-driver/job/shortage.h"
#include "linux-driver/job/watcher.h"
#include "linux-driver/memory/atomics.h"
#include "linux-driver/partition/bad_memory.h"

static void let_go(struct nagi_shadow *shadow, u64 start, u64 end, u64 serial)
{
	struct nagi_space *space = nagi_space_with_serial(shadow->space->lwk, serial);

	if (space) {
		nagi_window_let_go(&space->window, READ_ONCE(shadow->space->remote.recent_core),
				   start, end);
		nagi_space_put(space);
	}
}

static void withdraw(struct nagi_space *space, u64 start, u64 end, struct nagi_frames *frames)
{
	atomic64_t *pinned = &space->job->account->pinned;
	const s64 pinned_before = atomic64_read(pinned);

	nagi_window_unmap(&space->window, start, end);
	nagi_quarantine_sort(&space->lwk->quarantine, pinned, frames);
	nagi_budget_spend(space, atomic64_read(pinned) - pinned_before);
}

bool nagi_serve_in_driver(struct nagi_shadow *shadow, struct file *window, long *result)
{
	struct nagi_space *space = shadow->space;
	const u64 *args = shadow->request.args;

	*result = 0;
	switch (shadow->request.operation) {
	case NAGI_RESOLVE:
		*result = nagi_mirror_resolve(&space->mirror, &space->lwk->link, args[0], args[1],
					      args[2], &shadow->payload.mirror);
		if (*result == -ENODEV) {
			nagi_explain(space, NAGI_OBSTACLE_DEVICE_MEMORY, args[0]);
			*result = -EIO;
		}
		return true;
	case NAGI_WITHDRAW:
		withdraw(space, args[0], args[1], &shadow->payload.frames);
		return true;
	case NAGI_SHOW_WINDOW:
		*result = nagi_window_show(window, args[0], args[1], args[2]);
		return true;
	case NAGI_MEND_WINDOW:
		*result = nagi_window_mend(window, args[0], args[1]);
		return true;
	case NAGI_LET_GO:
		let_go(shadow, args[0], args[1], args[2]);
		return true;
	case NAGI_FIND_MAPPING:
		*result = nagi_mirror_find(args[0], args[1], &shadow->payload.segment);
		return true;
	case NAGI_SHORTAGE:
		*result = nagi_relieve_shortage(space, args[0]);
		return true;
	case NAGI_ASK_ALLOWANCE:
		nagi_budget_ask(space, args[0]);
		return true;
	case NAGI_SET_AFFINITY:
		*result = nagi_set_affinity(shadow, args[0], &shadow->payload.cpus);
		return true;
	case NAGI_GET_AFFINITY:
		*result = nagi_get_affinity(shadow, args[0], &shadow->payload.cpus);
		return true;
	case NAGI_AWAIT_PAGE:
		*result = nagi_await_page(space, &shadow->payload.user_fault);
		return true;
	case NAGI_POST_EVENT:
		*result = nagi_post_event(shadow, args);
		return true;
	case NAGI_AWAIT_READERS:
		nagi_await_readers(shadow);
		return true;
	case NAGI_SAMPLE:
		nagi_take_samples(shadow);
		return true;
	case NAGI_ATOMIC:
		*result = nagi_operate_for_card(&space->mirror, space->lwk->link.card, args,
						&shadow->payload.word);
		return true;
	case NAGI_EXPLAIN:
		nagi_explain(space, args[0], args[1]);
		return true;
	case NAGI_HELP_PAGING:
		*result = nagi_help_paging(space, args[0]);
		return true;
	case NAGI_REPORT_BAD_PAGE:
		if (!space->lwk->link.card)
			nagi_retire_page(PHYS_PFN(args[0]));
		return true;
	case NAGI_CLONE:
		*result = nagi_take_child(shadow, window);
		return *result != 0;
	default:
		return false;
	}
}

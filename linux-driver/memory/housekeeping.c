// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/memory/housekeeping.h"

#include <linux/migrate.h>
#include <linux/oom.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/base/events.h"

/* The moves of any further ones are not refused. */
#define MOST_MOVERS 64

#define YIELDING_TIME (10 * HZ)
#define TIME_TO_RECLAIM HZ

/* Only its task touches it. */
struct nagi_mover {
	struct task_struct *task;
	unsigned int depth; /* A move may allocate, and so start another. */
	struct list_head holds;
};

static struct nagi_mover movers[MOST_MOVERS];
static atomic_t mover_count;

static bool has_withheld;
static u64 yielding_since; /* In jiffies, which do not start at zero. */

static struct nagi_mover *find_mover(void)
{
	if (!atomic_read(&mover_count))
		return NULL;
	for (struct nagi_mover *mover = movers; mover < movers + MOST_MOVERS; mover++) {
		if (READ_ONCE(mover->task) == current)
			return mover;
	}
	return NULL;
}

static bool is_yielding_for(u64 time)
{
	return get_jiffies_64() - READ_ONCE(yielding_since) < time;
}

static void hear_of_move(void *unused, enum migrate_mode mode, nagi_reason_t reason)
{
	struct nagi_mover *mover = find_mover();

	if (mover) {
		mover->depth++;
		return;
	}
	if (reason != MR_COMPACTION && reason != MR_NUMA_MISPLACED)
		return;
	for (mover = movers; mover < movers + MOST_MOVERS; mover++) {
		if (!cmpxchg(&mover->task, NULL, current)) {
			atomic_inc(&mover_count);
			mover->depth = 1;
			INIT_LIST_HEAD(&mover->holds);
			return;
		}
	}
}

static void hear_of_end(void *unused, NAGI_MIGRATION_COUNTS, enum migrate_mode mode,
			nagi_reason_t reason)
{
	struct nagi_mover *mover = find_mover();
	struct nagi_hold *hold, *next;

	if (!mover || --mover->depth)
		return;
	list_for_each_entry_safe(hold, next, &mover->holds, link)
		hold->release(hold);
	atomic_dec(&mover_count);
	smp_store_release(&mover->task, NULL);
}

struct nagi_mover *nagi_current_mover(void)
{
	struct nagi_mover *mover = current->reclaim_state ? NULL : find_mover();

	return mover && mover->depth == 1 && nagi_may_withhold_page() ? mover : NULL;
}

void nagi_refuse_move(struct nagi_mover *mover, struct nagi_hold *hold)
{
	list_add(&hold->link, &mover->holds);
}

bool nagi_may_withhold_page(void)
{
	if (is_yielding_for(YIELDING_TIME))
		return false;
	if (!READ_ONCE(has_withheld))
		WRITE_ONCE(has_withheld, true);
	return true;
}

/* Linux tries again, and kills nobody, if it is told that memory has come free. */
static int hear_of_shortage(struct notifier_block *listener, unsigned long unused, void *freed)
{
	if (xchg(&has_withheld, false))
		WRITE_ONCE(yielding_since, get_jiffies_64());
	*(unsigned long *)freed += is_yielding_for(TIME_TO_RECLAIM);
	return NOTIFY_OK;
}

static struct notifier_block shortage_listener = { .notifier_call = hear_of_shortage };

/* A notifier is not told why a page moves. No start may be heard of without its end. */
int nagi_housekeeping_init(void)
{
	int err = nagi_listen_to_event("mm_migrate_pages", hear_of_end);

	if (err)
		return err;
	err = nagi_listen_to_event("mm_migrate_pages_start", hear_of_move);
	if (err) {
		nagi_ignore_event("mm_migrate_pages", hear_of_end);
		return err;
	}
	register_oom_notifier(&shortage_listener);
	return 0;
}

void nagi_housekeeping_exit(void)
{
	unregister_oom_notifier(&shortage_listener);
	nagi_ignore_event("mm_migrate_pages_start", hear_of_move);
	nagi_ignore_event("mm_migrate_pages", hear_of_end);
}

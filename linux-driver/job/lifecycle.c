// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/lifecycle.h"

#include <linux/anon_inodes.h>
#include <linux/delay.h>

#include "linux-driver/job/budget.h"
#include "linux-driver/job/exec.h"
#include "linux-driver/job/fault.h"
#include "linux-driver/job/review.h"

/* A thread that waits for its shadow ends in about the time of an order, and far sooner than a
 * sleep. */
#define QUICK_TRIES 3

/* The lock stays held until the threads are gone, for a revocation that finds no handle assumes
 * that they are. */
static noinline void end_remote(struct nagi_space *space)
{
	struct nagi_frames frames = {};
	struct nagi_order kill = { .command = NAGI_KILL_SPACE };
	struct nagi_order reap = { .command = NAGI_REAP_SPACE,
				   .payload = &frames,
				   .payload_size = sizeof(frames) };
	unsigned int pause = 10, quick_tries = QUICK_TRIES;

	mutex_lock(&space->remote.call_lock);
	nagi_remote_call_locked(&space->remote, -1, &kill);
	while (nagi_remote_call_locked(&space->remote, -1, &reap) == -EAGAIN) {
		if (!frames.count && quick_tries) {
			quick_tries--;
		} else if (!frames.count) {
			usleep_range(pause, 2 * pause);
			pause = min(2 * pause, 10000U);
		}
		nagi_quarantine_sort(&space->lwk->quarantine, &space->job->account->pinned,
				     &frames);
	}
	space->remote.handle = 0;
	mutex_unlock(&space->remote.call_lock);
}

static void drop_filter(struct nagi_space *space)
{
	const struct nagi_order order = { NAGI_DROP_FILTER, 0, { space->inherited.filter } };

	if (space->inherited.filter)
		nagi_call(&space->lwk->link, nagi_quietest_core(&space->remote), &order);
}

static void end_locked(struct nagi_space *space)
{
	struct nagi_lwk *lwk = space->lwk;

	lockdep_assert_held(&space->life_lock);
	if (space->ended)
		return;
	space->ended = true;
	nagi_window_close(&space->window);
	nagi_budget_freeze(space);
	nagi_forget_shadows(space);
	nagi_review_stop(space);
	end_remote(space);
	drop_filter(space);
	nagi_end_trial(space);
	nagi_budget_leave(space);

	mutex_lock(&lwk->lock);
	list_del(&space->link);
	mutex_unlock(&lwk->lock);
	nagi_job_space_ended(space->job);
}

void nagi_space_end_if_unbound(struct nagi_space *space)
{
	mutex_lock(&space->life_lock);
	if (!space->mm)
		end_locked(space);
	mutex_unlock(&space->life_lock);
}

static void revoke(struct nagi_mirror *mirror, unsigned long start, unsigned long end)
{
	struct nagi_order order = { NAGI_REVOKE, 0, { start, end } };

	nagi_remote_call(&container_of(mirror, struct nagi_space, mirror)->remote, -1, &order);
}

static void end_with_proxy(struct nagi_mirror *mirror)
{
	struct nagi_space *space = container_of(mirror, struct nagi_space, mirror);

	mutex_lock(&space->life_lock);
	end_locked(space);
	mutex_unlock(&space->life_lock);
}

static void untie(struct nagi_mirror *mirror)
{
	nagi_space_put(container_of(mirror, struct nagi_space, mirror));
}

static const struct nagi_mirror_ops mirror_operations = {
	.revoke = revoke,
	.end = end_with_proxy,
	.forget = untie,
};

int nagi_space_tie(struct nagi_space *space)
{
	int err;

	lockdep_assert_held(&space->life_lock);
	if (space->mm || space->ended)
		return -EBUSY;
	err = nagi_mirror_attach(&space->mirror);
	if (err)
		return err == -EINTR ? -ERESTARTNOINTR : err;
	kref_get(&space->references);
	WRITE_ONCE(space->mm, current->mm);
	return 0;
}

void nagi_space_pair(struct nagi_space *space, struct nagi_newborn first_thread)
{
	nagi_remote_pair(&space->remote, first_thread);
	WRITE_ONCE(space->window.page_table, space->remote.record->page_table);
}

struct file *nagi_space_create(struct nagi_job *job, const struct file_operations *operations)
{
	struct nagi_space *space = nagi_zalloc_charged(sizeof(*space));
	struct file *file;

	if (!space)
		return ERR_PTR(-ENOMEM);
	file = nagi_allocation_fails()
		       ? ERR_PTR(-ENOMEM)
		       : anon_inode_getfile("nagi-window", operations, space, O_RDWR);
	if (IS_ERR(file)) {
		kvfree(space);
		return file;
	}
	kref_init(&space->references);
	kref_get(&job->references);
	space->job = job;
	space->lwk = job->lwk;
	nagi_remote_init(&space->remote, &job->lwk->link, &job->cores, job->first_core);
	nagi_window_init(&space->window, file, &space->remote, &nagi_space_window_ops);
	nagi_mirror_init(&space->mirror, &mirror_operations);
	mutex_init(&space->life_lock);
	mutex_init(&space->shadows_lock);
	init_completion(&space->adopted);
	INIT_LIST_HEAD(&space->shadows);
	xa_init_flags(&space->watchers, XA_FLAGS_ALLOC1);
	nagi_review_init(space);

	mutex_lock(&job->lwk->lock);
	job->space_count++;
	list_add(&space->link, &job->lwk->spaces);
	mutex_unlock(&job->lwk->lock);
	return file;
}

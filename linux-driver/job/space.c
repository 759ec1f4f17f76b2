// SPDX-License-Identifier: GPL-2.0
#include <linux/anon_inodes.h>
#include <linux/delay.h>
#include <linux/module.h>

#include "linux-driver/job/budget.h"
#include "linux-driver/job/exec.h"
#include "linux-driver/job/mirror.h"
#include "linux-driver/job/quarantine.h"
#include "linux-driver/job/review.h"
#include "linux-driver/job/window.h"

static void free_space(struct kref *references)
{
	struct nagi_space *space = container_of(references, struct nagi_space, references);

	xa_destroy(&space->mirrored);
	xa_destroy(&space->watchers);
	if (space->heir)
		put_task_struct(space->heir);
	nagi_job_put(space->job);
	kvfree(space);
}

void nagi_space_put(struct nagi_space *space)
{
	kref_put(&space->references, free_space);
}

unsigned int nagi_quietest_core(struct nagi_space *space)
{
	struct nagi_lwk *lwk = space->lwk;
	unsigned int chosen = READ_ONCE(space->recent_core);
	int token;

	if (nagi_enter(lwk, &token) && !READ_ONCE(lwk->links[chosen].record->in_kernel)) {
		for (unsigned int core = 0;
		     core < lwk->core_count && !READ_ONCE(lwk->links[chosen].record->idle);
		     core++) {
			if (READ_ONCE(lwk->links[core].job) == space->job &&
			    READ_ONCE(lwk->links[core].record->idle))
				chosen = core;
		}
	}
	nagi_leave(lwk, token);
	return chosen;
}

static long call_locked(struct nagi_space *space, int core, struct nagi_order *order)
{
	lockdep_assert_held(&space->call_lock);
	order->space = space->handle;
	return space->handle
		       ? nagi_call(space->lwk, core < 0 ? nagi_quietest_core(space) : core, order)
		       : -ESRCH;
}

long nagi_space_call(struct nagi_space *space, int core, struct nagi_order *order)
{
	long result;

	mutex_lock(&space->call_lock);
	result = call_locked(space, core, order);
	mutex_unlock(&space->call_lock);
	return result;
}

/* The lock stays held until the threads are gone, for a revocation that finds no twin assumes that
 * they are. */
static noinline void end_twin(struct nagi_space *space)
{
	struct nagi_frames frames = {};
	struct nagi_order kill = { .command = NAGI_KILL_SPACE };
	struct nagi_order reap = { .command = NAGI_REAP_SPACE,
				   .payload = &frames,
				   .payload_size = sizeof(frames) };
	unsigned int pause = 10;

	mutex_lock(&space->call_lock);
	call_locked(space, -1, &kill);
	while (call_locked(space, -1, &reap) == -EAGAIN) {
		if (!frames.count) {
			usleep_range(pause, 2 * pause);
			pause = min(2 * pause, 10000U);
		}
		nagi_quarantine_sort(space->job, &frames);
	}
	space->handle = 0;
	mutex_unlock(&space->call_lock);
}

static void drop_filter(struct nagi_space *space)
{
	const struct nagi_order order = { NAGI_DROP_FILTER, 0, { space->inherited.filter } };

	if (space->inherited.filter)
		nagi_call(space->lwk, nagi_quietest_core(space), &order);
}

static void end_locked(struct nagi_space *space)
{
	struct nagi_lwk *lwk = space->lwk;

	lockdep_assert_held(&space->life_lock);
	if (space->ended)
		return;
	space->ended = true;
	nagi_window_close(space);
	nagi_budget_freeze(space);
	nagi_forget_shadows(space);
	nagi_review_stop(space);
	end_twin(space);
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

/* Removing the notifier waits for its callback, so the module outlives that. */
static void unbind(struct work_struct *work)
{
	struct nagi_space *space = container_of(work, struct nagi_space, unbind_work);

	mmu_interval_notifier_remove(&space->notifier);
	nagi_space_put(space);
}

static bool invalidate(struct mmu_interval_notifier *notifier,
		       const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct nagi_space *space = container_of(notifier, struct nagi_space, notifier);

	if (!mmu_notifier_range_blockable(range))
		return false;
	if (range->event != MMU_NOTIFY_RELEASE) {
		nagi_mirror_invalidate(space, range->start, range->end, sequence);
		return true;
	}
	mutex_lock(&space->life_lock);
	end_locked(space);
	mutex_unlock(&space->life_lock);
	queue_work(nagi_workqueue, &space->unbind_work);
	module_put(THIS_MODULE);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_operations = { .invalidate = invalidate };

int nagi_space_tie(struct nagi_space *space)
{
	int err;

	lockdep_assert_held(&space->life_lock);
	if (space->mm || space->ended)
		return -EBUSY;
	err = nagi_allocation_fails()
		      ? -ENOMEM
		      : mmu_interval_notifier_insert(&space->notifier, current->mm, 0,
						     TASK_SIZE_MAX, &notifier_operations);
	if (err)
		return err == -EINTR ? -ERESTARTNOINTR : err;
	__module_get(THIS_MODULE);
	kref_get(&space->references);
	WRITE_ONCE(space->mm, current->mm);
	return 0;
}

void nagi_space_pair(struct nagi_space *space, const struct nagi_mailbox *first_thread)
{
	space->record = phys_to_virt(first_thread->shared);
	space->serial = space->record->serial;
	WRITE_ONCE(space->recent_core, first_thread->core);
	WRITE_ONCE(space->handle, first_thread->space);
	WRITE_ONCE(space->page_table, space->record->page_table);
}

static struct nagi_space *find(struct nagi_lwk *lwk, const void *mm, u64 serial)
{
	struct nagi_space *space, *found = NULL;

	mutex_lock(&lwk->lock);
	list_for_each_entry(space, &lwk->spaces, link) {
		if (mm ? READ_ONCE(space->mm) == mm : serial && space->serial == serial) {
			kref_get(&space->references);
			found = space;
			break;
		}
	}
	mutex_unlock(&lwk->lock);
	return found;
}

struct nagi_space *nagi_space_of(struct nagi_lwk *lwk, const void *mm)
{
	return find(lwk, mm, 0);
}

struct nagi_space *nagi_space_with_serial(struct nagi_lwk *lwk, u64 serial)
{
	return find(lwk, NULL, serial);
}

static int release(struct inode *inode, struct file *file)
{
	nagi_space_end_if_unbound(file->private_data);
	nagi_space_put(file->private_data);
	return 0;
}

const struct file_operations nagi_space_operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = nagi_ticket_ioctl,
	.mmap = nagi_window_mmap,
	.fsync = nagi_gate_enter,
	.release = release,
};

struct file *nagi_space_create(struct nagi_job *job)
{
	struct nagi_space *space = nagi_zalloc_charged(sizeof(*space));
	struct file *file;

	if (!space)
		return ERR_PTR(-ENOMEM);
	file = nagi_allocation_fails()
		       ? ERR_PTR(-ENOMEM)
		       : anon_inode_getfile("nagi-window", &nagi_space_operations, space, O_RDWR);
	if (IS_ERR(file)) {
		kvfree(space);
		return file;
	}
	kref_init(&space->references);
	kref_get(&job->references);
	space->job = job;
	space->lwk = job->lwk;
	space->recent_core = job->first_core;
	mutex_init(&space->life_lock);
	mutex_init(&space->call_lock);
	mutex_init(&space->shadows_lock);
	mutex_init(&space->mapper_lock);
	mutex_init(&space->mirror_lock);
	mutex_init(&space->sizes_lock);
	init_rwsem(&space->window_lock);
	init_completion(&space->adopted);
	INIT_LIST_HEAD(&space->shadows);
	INIT_WORK(&space->unbind_work, unbind);
	xa_init(&space->mirrored);
	xa_init_flags(&space->watchers, XA_FLAGS_ALLOC1);
	nagi_review_init(space);

	/* With the inode's own, which all such files share, one process's unmap would hit every
	 * other. */
	address_space_init_once(&space->mapping);
	space->mapping.host = file_inode(file);
	space->mapping.a_ops = file->f_mapping->a_ops;
	file->f_mapping = &space->mapping;

	mutex_lock(&job->lwk->lock);
	job->space_count++;
	list_add(&space->link, &job->lwk->spaces);
	mutex_unlock(&job->lwk->lock);
	return file;
}

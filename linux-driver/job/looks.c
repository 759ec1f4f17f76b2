// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/looks.h"

#include <linux/magic.h>
#include <linux/namei.h>
#include <linux/proc_fs.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/job/cputime.h"
#include "linux-driver/job/lookup.h"
#include "linux-driver/job/review.h"
#include "linux-driver/link/thread.h"

/* For a reader that keeps the file open. */
#define LONGEST_LOOK (HZ / 50)

struct task_struct *nagi_task_of_file(const struct dentry *file)
{
	int id;

	if (file->d_sb->s_magic != PROC_SUPER_MAGIC ||
	    kstrtoint(file->d_parent->d_name.name, 10, &id))
		return NULL;
	return pid_task(find_pid_ns(id, proc_pid_ns(file->d_sb)), PIDTYPE_PID);
}

/* Gives a reference. A proxy asks the LWK itself. */
static struct nagi_shadow *shadow_shown_by(const struct dentry *file)
{
	struct nagi_shadow *shadow;

	if (strcmp(file->d_name.name, "stat") && strcmp(file->d_name.name, "status"))
		return NULL;
	rcu_read_lock();
	shadow = nagi_shadow_of(current) ? NULL : nagi_get_shadow_of(nagi_task_of_file(file));
	rcu_read_unlock();
	return shadow;
}

/* One with a real-time priority would keep the reader from its CPU. */
static bool must_seem_to_run(const struct nagi_shadow *shadow)
{
	return atomic_read(&shadow->endpoint.state) == NAGI_ENDPOINT_BUSY &&
	       READ_ONCE(shadow->books.is_asleep) && nagi_thread_is_ready(&shadow->endpoint) &&
	       READ_ONCE(shadow->endpoint.task->prio) >= MAX_RT_PRIO;
}

static void begin_look(struct nagi_shadow *shadow)
{
	struct nagi_space *space = shadow->space;
	int token;

	/* A reader may go through all of its threads. */
	if (READ_ONCE(space->looked_at) != jiffies) {
		nagi_settle(space);
		WRITE_ONCE(space->looked_at, jiffies);
	}
	mutex_lock(&space->shadows_lock);
	if (nagi_enter(&space->lwk->link, &token) && must_seem_to_run(shadow)) {
		WRITE_ONCE(shadow->looked_at, jiffies);
		atomic_inc_return_release(&shadow->lookers);
		wake_up_process(shadow->endpoint.task);
	}
	nagi_leave(&space->lwk->link, token);
	mutex_unlock(&space->shadows_lock);
}

static int hear_of_look(struct fsnotify_group *group, u32 mask, const void *data, int data_type,
			struct inode *folder, const struct qstr *name, u32 cookie,
			struct fsnotify_iter_info *marks)
{
	const struct path *path = fsnotify_data_path(data, data_type);
	struct nagi_shadow *shadow = path ? shadow_shown_by(path->dentry) : NULL;

	if (!shadow)
		return 0;
	if (mask & FS_OPEN)
		begin_look(shadow);
	else
		atomic_dec_if_positive(&shadow->lookers);
	nagi_shadow_put(shadow);
	return 0;
}

void nagi_stay_runnable(struct nagi_shadow *shadow)
{
	const u64 run_before = READ_ONCE(current->se.sum_exec_runtime);

	smp_rmb(); /* Pairs with the release in begin_look(). */
	if (time_after(jiffies, READ_ONCE(shadow->looked_at) + LONGEST_LOOK))
		atomic_set(&shadow->lookers, 0);
	yield();

	/* Its thread has run meanwhile, and a review charges only a shadow that sleeps. */
	spin_lock_irq(&shadow->books.lock);
	shadow->books.overlap_ns += READ_ONCE(current->se.sum_exec_runtime) - run_before;
	spin_unlock_irq(&shadow->books.lock);
	nagi_charge(shadow);
}

static void free_mark(struct fsnotify_mark *mark)
{
	complete(&container_of(mark, struct nagi_lookout, mark)->mark_is_free);
}

static const struct fsnotify_ops operations = {
	.handle_event = hear_of_look,
	.free_mark = free_mark,
};

static int watch(struct nagi_lookout *lookout, struct super_block *proc)
{
	struct fsnotify_group *group =
		nagi_allocation_fails() ? ERR_PTR(-ENOMEM) : fsnotify_alloc_group(&operations, 0);

	if (IS_ERR(group))
		return PTR_ERR(group);
	lookout->group = group;
	init_completion(&lookout->mark_is_free);
	fsnotify_init_mark(&lookout->mark, group);
	lookout->mark.mask = FS_OPEN | FS_CLOSE_NOWRITE;
	return nagi_mark_file_system(&lookout->mark, proc);
}

int nagi_lookout_start(struct nagi_lookout *lookout)
{
	struct path proc;
	int err = 0;

	if (kern_path("/proc", LOOKUP_FOLLOW, &proc))
		return 0;
	if (proc.dentry->d_sb->s_magic == PROC_SUPER_MAGIC)
		err = watch(lookout, proc.dentry->d_sb);
	path_put(&proc);
	return err;
}

void nagi_lookout_stop(struct nagi_lookout *lookout)
{
	if (!lookout->group)
		return;
	fsnotify_destroy_mark(&lookout->mark, lookout->group);
	fsnotify_put_mark(&lookout->mark);
	wait_for_completion(&lookout->mark_is_free);
	fsnotify_wait_marks_destroyed(); /* Its worker is still using our code. */
	fsnotify_put_group(lookout->group);
	lookout->group = NULL;
}

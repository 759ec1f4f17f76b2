// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/clone.h"

#include <linux/file.h>

#include "linux-driver/job/lifecycle.h"
#include "linux-driver/link/mailbox.h"
#include "linux-driver/link/thread.h"

#define LOOK_AT_CHILD_EVERY (HZ / 50)

static int take_child_locked(struct nagi_shadow *shadow, struct file *own_file)
{
	const struct nagi_newborn thread = shadow->payload.clone.child;
	struct nagi_space *space = own_file ? own_file->private_data : shadow->space;
	struct nagi_shadow *child = nagi_shadow_create(space, thread);

	if (IS_ERR(child))
		return PTR_ERR(child);
	if (own_file) {
		nagi_window_inherit(&space->window, &shadow->space->window,
				    &shadow->payload.clone.window);
		space->first_exchange = shadow->space->first_exchange;
		nagi_space_pair(space, thread);
	}
	nagi_take_charge_of_child(&shadow->endpoint);
	shadow->payload.clone.child.mailbox = child->endpoint.slot;
	child->endpoint.failed_polls = shadow->endpoint.failed_polls;
	shadow->child = child;
	shadow->child_borrows = !own_file && (shadow->payload.clone.arguments[0] & CLONE_VFORK);
	return 0;
}

int nagi_take_child(struct nagi_shadow *shadow, const struct file *window)
{
	struct nagi_lwk *lwk = shadow->space->lwk;
	int token;
	int err;

	if (!(shadow->payload.clone.arguments[0] & CLONE_VM)) {
		struct file *file = nagi_space_create(shadow->space->job, window->f_op);

		if (IS_ERR(file))
			return PTR_ERR(file);
		shadow->child_file = file;
	}
	err = nagi_enter(&lwk->link, &token) ? take_child_locked(shadow, shadow->child_file)
					     : -ENXIO;
	nagi_leave(&lwk->link, token);
	return err;
}

static void name_child(struct nagi_shadow *child, pid_t tid)
{
	struct nagi_space *space = child->space;
	int token;

	mutex_lock(&space->shadows_lock);
	if (nagi_enter(&space->lwk->link, &token) &&
	    atomic_read(&child->endpoint.state) != NAGI_ENDPOINT_GONE) {
		nagi_thread_set_born_as(&child->endpoint, tid);
		child->born_as = find_get_pid(tid);
	}
	nagi_leave(&space->lwk->link, token);
	mutex_unlock(&space->shadows_lock);
}

/* One that is dead, stopped or frozen may never go on, or only after its parent. */
static bool can_go_on(pid_t pid)
{
	const struct task_struct *task;
	bool can;

	rcu_read_lock();
	task = pid_task(find_vpid(pid), PIDTYPE_PID);
	can = task && !(READ_ONCE(task->flags) & PF_EXITING) && !task->frozen &&
	      !(READ_ONCE(task->__state) & (__TASK_STOPPED | __TASK_TRACED | TASK_FROZEN));
	rcu_read_unlock();
	return can;
}

/* The parent may look into the child at once, and until then the child has no window at all. */
static void wait_for_window(struct nagi_space *child, pid_t pid)
{
	while (!wait_for_completion_killable_timeout(&child->adopted, LOOK_AT_CHILD_EVERY) &&
	       can_go_on(pid))
		;
}

void nagi_settle_child(struct nagi_shadow *shadow, long result)
{
	const bool failed = result < 0;

	if (shadow->child_file && failed)
		nagi_space_end_if_unbound(shadow->child_file->private_data);
	else if (shadow->child && (failed || shadow->child_borrows))
		nagi_shadow_dismiss(shadow->child, NAGI_ENDPOINT_IDLE);
	else if (shadow->child)
		name_child(shadow->child, result);

	if (shadow->child_file && !failed)
		wait_for_window(shadow->child->space, result);
	nagi_shadow_drop_child(shadow);
}

// SPDX-License-Identifier: GPL-2.0
/* Linux stops a new task, or one that has executed the proxy, before that has a thread to show. */
#include <linux/binfmts.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/ptrace.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/base/events.h"
#include "linux-driver/job/lookup.h"
#include "linux-driver/job/signals.h"
#include "linux-driver/job/tracing.h"

/* The child has not run yet. */
static void hear_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
	struct nagi_shadow *shadow;

	if (likely(!child->ptrace))
		return;
	rcu_read_lock();
	shadow = nagi_shadow_of(parent);
	if (shadow && shadow->child) {
		spinlock_t *lock = &rcu_dereference(child->sighand)->siglock;

		spin_lock_irq(lock);
		if (child->ptrace & PT_SEIZED)
			child->jobctl &= ~JOBCTL_TRAP_STOP;
		else
			sigdelset(&child->pending.signal, SIGSTOP);
		spin_unlock_irq(lock);
		shadow->child->owes_first_stop = true;
	}
	rcu_read_unlock();
}

static void make_first_stop_due(void)
{
	spin_lock_irq(&nagi_own_handlers()->siglock);
	if (current->ptrace & PT_SEIZED) {
		current->jobctl |= JOBCTL_TRAP_STOP;
		set_thread_flag(TIF_SIGPENDING);
	} else if (current->ptrace) {
		sigaddset(&current->pending.signal, SIGSTOP);
		set_thread_flag(TIF_SIGPENDING);
	}
	spin_unlock_irq(&nagi_own_handlers()->siglock);
}

/* A tracer without this option gets a SIGTRAP, which waits by itself, as the proxy starts with all
 * blocked. */
void nagi_hide_exec(struct nagi_hidden_exec *exec)
{
	const struct nagi_shadow *shadow;

	if (likely(!current->ptrace))
		return;
	rcu_read_lock();
	shadow = nagi_shadow_of(current);
	exec->wishes = shadow ? shadow->tracing.wishes : 0;
	spin_lock_irq(&nagi_own_handlers()->siglock);
	exec->former_id =
		task_pid_nr_ns(current, task_active_pid_ns(rcu_dereference(current->parent)));
	exec->is_hidden = current->ptrace & PT_TRACE_EXEC;
	current->ptrace &= ~PT_TRACE_EXEC;
	spin_unlock_irq(&nagi_own_handlers()->siglock);
	rcu_read_unlock();
}

void nagi_unhide_exec(struct nagi_hidden_exec *exec)
{
	if (!exec->is_hidden)
		return;
	exec->is_hidden = false;
	spin_lock_irq(&nagi_own_handlers()->siglock);
	if (current->ptrace)
		current->ptrace |= PT_TRACE_EXEC;
	spin_unlock_irq(&nagi_own_handlers()->siglock);
}

/* Linux has sent it for lack of the option. */
static void drop_trap(void)
{
	sigset_t kept;

	siginitsetinv(&kept, sigmask(SIGTRAP));
	spin_lock_irq(&nagi_own_handlers()->siglock);
	nagi_drop_signal(&kept);
	spin_unlock_irq(&nagi_own_handlers()->siglock);
}

void nagi_trace_from_start(struct nagi_shadow *shadow)
{
	struct nagi_trace_state *trace = &shadow->tracing;
	struct nagi_space *space = shadow->space;

	if (likely(!current->ptrace))
		return;
	if (shadow->owes_first_stop) {
		make_first_stop_due();
	} else if (space->on_trial == current) {
		trace->exec = space->exec;
		if (trace->exec.is_hidden && !(current->ptrace & PT_SEIZED))
			drop_trap();
		nagi_unhide_exec(&space->exec);
	}

	/* A tracer from outside the job has followed the proxy's own calls up to here. */
	trace->wishes = nagi_take_wishes(current) | trace->exec.wishes;
	trace->owes_end = trace->wishes & NAGI_SHOW_CALLS;
	nagi_thread_set_wishes(&shadow->endpoint, trace->wishes);
}

bool nagi_show_start(struct nagi_shadow *shadow, long *result)
{
	if (!shadow->tracing.exec.is_hidden)
		return true;
	*result = nagi_allocation_fails() ? -ENOMEM : get_unused_fd_flags(O_CLOEXEC);
	if (*result < 0)
		return true;
	fd_install(*result, get_file(shadow->space->job->proxy));
	shadow->request.args[0] = *result;
	shadow->tracing.is_showing_start = true;
	nagi_block(NAGI_BLOCKABLE_SIGNALS);
	return false;
}

/* Nothing has changed when Linux comes here, and on success it goes on to tell the tracer. */
static int end_exec_early(struct linux_binprm *exec)
{
	struct nagi_shadow *shadow;
	int err = -ENOEXEC;

	rcu_read_lock();
	shadow = nagi_shadow_of(current);
	if (shadow && shadow->tracing.is_showing_start) {
		shadow->tracing.is_showing_start = false;
		err = exec->secureexec ? -EPERM : 0;
	}
	rcu_read_unlock();
	return err;
}

static struct linux_binfmt start_format = { .module = THIS_MODULE, .load_binary = end_exec_early };

int nagi_starts_init(void)
{
	const int err = nagi_listen_to_event("sched_process_fork", hear_fork);

	if (!err)
		insert_binfmt(&start_format);
	return err;
}

void nagi_starts_exit(void)
{
	unregister_binfmt(&start_format);
	nagi_ignore_event("sched_process_fork", hear_fork);
}

// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/utility.h"

#include <linux/freezer.h>
#include <linux/module.h>
#include <trace/events/signal.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/base/events.h"
#include "linux-driver/job/call_event.h"
#include "linux-driver/job/cputime.h"
#include "linux-driver/job/lookup.h"
#include "linux-driver/job/signals.h"

#define RECALL_SIGNAL SIGILL /* As in base/signals.h. */

long nagi_begin_utility(struct nagi_shadow *shadow, long result)
{
	struct nagi_utility_places *places = &shadow->payload.utility;

	places->cpu_count = nr_cpu_ids;
	if (result != 0 || places->entry >= TASK_SIZE_MAX || places->stack >= TASK_SIZE_MAX)
		return result;
	if (!nagi_dispatch_stops_calls() && !shadow->utility.is_prepared)
		result = nagi_hold_call_event();
	if (result != 0)
		return result;
	shadow->utility.diversion =
		(struct nagi_diversion){ places->entry, places->stack, places->stack_bottom };
	WRITE_ONCE(shadow->utility.is_prepared, true);
	return 0;
}

void nagi_end_utility(struct nagi_shadow *shadow)
{
	if (!nagi_dispatch_stops_calls() && shadow->utility.is_prepared)
		nagi_release_call_event();
}

/* Whether all that is pending is the process's, and another thread has been told to take it. */
static bool signals_are_anothers(void)
{
	const u64 wanted = ~current->blocked.sig[0];
	const u64 shared = current->signal->shared_pending.signal.sig[0] & wanted;
	struct task_struct *other;

	if (!shared || (current->pending.signal.sig[0] & wanted) || freezing(current) ||
	    (current->jobctl & (JOBCTL_PENDING_MASK | JOBCTL_TRAP_FREEZE)))
		return false;
	for_each_thread(current, other) {
		if (other != current && task_sigpending(other) && !(other->flags & PF_EXITING) &&
		    !(other->blocked.sig[0] & shared))
			return true;
	}
	return false;
}

/*
 * Linux has flagged the task for the signal that was taken back. With that flag it would take any
 * signal of the process, which a plain call leaves to the thread that Linux has picked.
 */
static void settle_signals(struct callback_head *work)
{
	struct nagi_shadow *shadow = container_of(work, struct nagi_shadow, utility.settling);

	spin_lock_irq(&nagi_own_handlers()->siglock);
	recalc_sigpending();
	if (signals_are_anothers())
		clear_thread_flag(TIF_SIGPENDING);
	spin_unlock_irq(&nagi_own_handlers()->siglock);
	work->func = NULL;
	nagi_shadow_put(shadow);
	module_put(THIS_MODULE);
}

/*
 * The sender may set the flag again after its tracepoint, so this is left to a task work, which a
 * flagged task runs before it takes a signal. Upstream Linux does not export task_work_add().
 */
static void settle_signals_soon(struct nagi_shadow *shadow)
{
	struct callback_head *work = &shadow->utility.settling;

	if (work->func || !kref_get_unless_zero(&shadow->references))
		return;
	__module_get(THIS_MODULE);
	work->func = settle_signals;
	do {
		work->next = READ_ONCE(current->task_works);
	} while (cmpxchg(&current->task_works, work->next, work) != work->next);
	set_thread_flag(TIF_SIGPENDING);
}

/*
 * A signal's frame, and the return through it, would cost many times what most calls do. So the
 * signal is taken back as it is made, under siglock. One that was pending before is another's.
 */
static void divert_call(void *unused, int signal, struct kernel_siginfo *info,
			struct task_struct *task, int is_for_group, int result)
{
	struct nagi_shadow *shadow;
	sigset_t kept;

	if (signal != SIGSYS || task != current || !nagi_is_dispatching())
		return;
	rcu_read_lock();
	shadow = nagi_shadow_of(task);
	if (shadow && nagi_is_away(shadow) && nagi_divert_call(&shadow->utility.diversion)) {
		nagi_note_io(shadow);
		siginitsetinv(&kept, sigmask(SIGSYS));
		if (result != TRACE_SIGNAL_ALREADY_PENDING)
			nagi_drop_signal(&kept);
		settle_signals_soon(shadow);
	}
	rcu_read_unlock();
}

int nagi_utility_init(void)
{
	return nagi_dispatch_stops_calls() ? nagi_listen_to_event("signal_generate", divert_call)
					   : 0;
}

void nagi_utility_exit(void)
{
	if (nagi_dispatch_stops_calls())
		nagi_ignore_event("signal_generate", divert_call);
	else
		nagi_call_event_exit();
}

/* Linux sets the flag, with the default action, for a signal that must kill. That stays. */
static void hide_from_tracer(struct sighand_struct *handlers, bool is_hidden)
{
	struct sigaction *action = &handlers->action[RECALL_SIGNAL - 1].sa;

	lockdep_assert_held(&handlers->siglock);
	if (action->sa_handler != SIG_DFL)
		action->sa_flags =
			(action->sa_flags & ~SA_IMMUTABLE) | (is_hidden ? SA_IMMUTABLE : 0);
}

/* No record can be allocated here. The proxy knows a recall also by the lack of a sender. */
void nagi_recall_for_tracer(struct nagi_shadow *shadow)
{
	struct task_struct *task = shadow->endpoint.task;

	if (!shadow->utility.is_recalled)
		atomic_inc(&shadow->space->recalled);
	shadow->utility.is_recalled = true;
	hide_from_tracer(rcu_dereference(task->sighand), true);
	sigaddset(&task->pending.signal, RECALL_SIGNAL);
	set_tsk_thread_flag(task, TIF_SIGPENDING);
}

static bool has_record_of(int signal)
{
	const struct sigqueue *queued;

	list_for_each_entry(queued, &current->pending.list, list) {
		if (queued->info.si_signo == signal)
			return true;
	}
	return false;
}

/* The thread may have come back by itself before the signal could reach it. */
static void end_recall(struct nagi_shadow *shadow)
{
	spin_lock_irq(&nagi_own_handlers()->siglock);
	shadow->utility.is_recalled = false;
	if (!has_record_of(RECALL_SIGNAL))
		sigdelset(&current->pending.signal, RECALL_SIGNAL);
	if (atomic_dec_and_test(&shadow->space->recalled))
		hide_from_tracer(nagi_own_handlers(), false);
	spin_unlock_irq(&nagi_own_handlers()->siglock);
}

/* Linux must not go by the old mask meanwhile, so the thread's is set from here. */
void nagi_come_back(struct nagi_shadow *shadow)
{
	const u64 mask = shadow->payload.signal_mask & NAGI_BLOCKABLE_SIGNALS;

	if (shadow->utility.is_recalled)
		end_recall(shadow);
	spin_lock_irq(&nagi_own_handlers()->signalfd_wqh.lock);
	nagi_thread_set_signal_mask(&shadow->endpoint, mask);
	shadow->signals.mask = mask;
	spin_unlock_irq(&nagi_own_handlers()->signalfd_wqh.lock);
}

/* Any core can wake any thread, and chooses where that runs. */
void nagi_ring_quietly(struct nagi_shadow *shadow)
{
	struct nagi_endpoint *thread = &shadow->endpoint;
	unsigned int core = nagi_thread_core(thread);

	if (!(shadow->space->job->flags & NAGI_JOB_LAST_CORE_SERVES))
		core = nagi_idle_core_or(&shadow->space->remote, core);
	nagi_ring(thread->link, core, thread->slot);
}

/* A waiter's own core is idle, unless the job has more threads than cores. */
int nagi_wake_on_lwk(struct nagi_space *space, struct nagi_futex_wake wake)
{
	struct nagi_order order = { NAGI_WAKE_FUTEX, 0, {}, &wake, sizeof(wake) };
	struct nagi_remote *remote = &space->remote;
	unsigned int core = READ_ONCE(remote->recent_core);
	int token;

	if (nagi_enter(remote->link, &token))
		core = nagi_idle_core_or(remote, core);
	nagi_leave(remote->link, token);
	return nagi_remote_call(remote, core, &order) ?: wake.count;
}

void nagi_describe_utility(const struct nagi_shadow *shadow, struct nagi_thread_facts *facts)
{
	const struct task_struct *task = shadow->endpoint.task;

	if (!READ_ONCE(shadow->utility.is_prepared))
		return;
	facts->cpu = task_cpu(task);
	facts->affinity = (struct nagi_cpu_mask){};
	bitmap_and((unsigned long *)facts->affinity.words, cpumask_bits(&task->cpus_mask),
		   cpumask_bits(cpu_online_mask), min_t(unsigned int, nr_cpu_ids, NAGI_MAX_CPUS));
}

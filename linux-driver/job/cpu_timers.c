// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/cpu_timers.h"

#include <linux/posix-timers.h>
#include <linux/sched/clock.h>

#include "linux-driver/link/mailbox.h"
#include "linux-driver/link/thread.h"

static bool has_timer(const struct posix_cputimers *timers)
{
	return timers->bases[CPUCLOCK_PROF].nextevt != U64_MAX ||
	       timers->bases[CPUCLOCK_VIRT].nextevt != U64_MAX ||
	       timers->bases[CPUCLOCK_SCHED].nextevt != U64_MAX;
}

bool nagi_has_cpu_timer(const struct task_struct *task)
{
	return has_timer(&task->posix_cputimers) || has_timer(&task->signal->posix_cputimers);
}

static bool is_due(const struct posix_cputimers *timers, u64 user, u64 system, u64 run)
{
	return user + system >= timers->bases[CPUCLOCK_PROF].nextevt ||
	       user >= timers->bases[CPUCLOCK_VIRT].nextevt ||
	       run >= timers->bases[CPUCLOCK_SCHED].nextevt;
}

static bool is_due_for_thread(const struct task_struct *task)
{
	return is_due(&task->posix_cputimers, task->utime, task->stime, task->se.sum_exec_runtime);
}

static bool is_due_for_process(const struct task_struct *task)
{
	const struct task_cputime_atomic *sums = &task->signal->cputimer.cputime_atomic;

	return is_due(&task->signal->posix_cputimers, atomic64_read(&sums->utime),
		      atomic64_read(&sums->stime), atomic64_read(&sums->sum_exec_runtime));
}

static void wake_for_timer(struct nagi_shadow *shadow)
{
	WRITE_ONCE(shadow->has_timer_due, true);
	wake_up_process(shadow->endpoint.task);
}

static u64 rank_for_sample(const struct nagi_shadow *shadow)
{
	return READ_ONCE(shadow->books.unsampled_ns) |
	       (nagi_thread_is_running(&shadow->endpoint) ? BIT_ULL(63) : 0);
}

/*
 * A process's signal goes to the shadow that fires it. So each must fire as often as its thread has
 * run. One that has gone to sleep since fires only if no thread is at work in either kernel.
 */
void nagi_wake_for_cpu_timers(struct nagi_space *space)
{
	struct nagi_shadow *shadow, *busiest = NULL;
	bool any_works = false;

	list_for_each_entry(shadow, &space->shadows, link) {
		const struct task_struct *task = smp_load_acquire(&shadow->endpoint.task);

		if (!task)
			continue;
		any_works |= nagi_thread_is_running(&shadow->endpoint) || READ_ONCE(task->on_rq);
		if (!READ_ONCE(shadow->books.is_asleep) || !READ_ONCE(shadow->books.unsampled_ns))
			continue;
		if (is_due_for_thread(task))
			wake_for_timer(shadow);
		else if (is_due_for_process(task) &&
			 (!busiest || rank_for_sample(shadow) > rank_for_sample(busiest)))
			busiest = shadow;
	}
	if (busiest && (nagi_thread_is_running(&busiest->endpoint) || !any_works))
		wake_for_timer(busiest);
}

bool nagi_cpu_timer_fires(struct nagi_shadow *shadow)
{
	const u64 start = local_clock();

	/* Linux looks at these timers only when its tick finds the task running. */
	while (!READ_ONCE(current->posix_cputimers_work.scheduled) &&
	       (is_due_for_thread(current) || is_due_for_process(current)) &&
	       local_clock() - start < 2 * TICK_NSEC && !need_resched() &&
	       !nagi_has_request(&shadow->endpoint))
		cpu_relax();

	/* Linux has charged that wait, during which the thread ran too. */
	spin_lock_irq(&shadow->books.lock);
	shadow->books.overlap_ns += min_t(u64, local_clock() - start, 2 * TICK_NSEC);
	if (READ_ONCE(current->posix_cputimers_work.scheduled))
		shadow->books.unsampled_ns = 0;
	spin_unlock_irq(&shadow->books.lock);
	return READ_ONCE(current->posix_cputimers_work.scheduled);
}

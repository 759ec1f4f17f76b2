// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/cputime.h"

#include <linux/posix-timers.h>
#include <linux/sched/clock.h>

#include "linux-driver/link/mailbox.h"
#include "linux-driver/link/thread.h"

/*
 * Linux samples system time by its tick, also while the shadow only polls beside its thread. Some
 * timers count user and system time together, so the second is cut to what the run time leaves.
 */
static void add_user_time(struct task_struct *task, u64 time, u64 prepaid)
{
	const u64 run_time = time - prepaid;
	struct task_cputime_atomic *process = &task->signal->cputimer.cputime_atomic;
	s64 excess;

	task->utime += time;
	task->se.sum_exec_runtime += run_time;
	/* It was not taken from the task's turn on Linux. */
	task->se.prev_sum_exec_runtime += run_time;
	excess = clamp_t(s64, task->utime + task->stime - task->se.sum_exec_runtime - TICK_NSEC, 0,
			 task->stime);
	task->stime -= excess;
	if (READ_ONCE(task->signal->posix_cputimers.timers_active)) {
		atomic64_add(time, &process->utime);
		atomic64_sub(excess, &process->stime);
		atomic64_add(run_time, &process->sum_exec_runtime);
	}
}

static void count_switches(struct nagi_shadow *shadow)
{
	shadow->endpoint.task->nvcsw = shadow->linux_sleeps + nagi_thread_sleeps(&shadow->endpoint);
	shadow->endpoint.task->nivcsw =
		shadow->linux_preemptions + nagi_thread_preemptions(&shadow->endpoint);
}

void nagi_charge(struct nagi_shadow *shadow)
{
	const u64 time = nagi_thread_run_ns(&shadow->endpoint),
		  faults = nagi_thread_faults(&shadow->endpoint);

	/* With interrupts off, since the tick writes the same fields. */
	spin_lock_irq(&shadow->charge_lock);
	if (time > shadow->charged_ns) {
		const u64 gain = time - shadow->charged_ns, prepaid = READ_ONCE(shadow->prepaid_ns);

		add_user_time(shadow->endpoint.task, gain, min(gain, prepaid));
		WRITE_ONCE(shadow->prepaid_ns, prepaid - min(gain, prepaid));
		atomic64_add(gain, &shadow->space->job->cpu_ns);
		shadow->unsampled_ns += gain;
		shadow->charged_ns = time;
	}
	if (faults > shadow->charged_faults) {
		shadow->endpoint.task->min_flt += faults - shadow->charged_faults;
		shadow->charged_faults = faults;
	}
	if (smp_load_acquire(&shadow->is_waiting))
		count_switches(shadow);
	if (shadow->endpoint.task == current)
		shadow->is_waiting = false;
	spin_unlock_irq(&shadow->charge_lock);
}

void nagi_wait_begin(struct nagi_shadow *shadow)
{
	shadow->linux_sleeps = current->nvcsw - nagi_thread_sleeps(&shadow->endpoint);
	shadow->linux_preemptions = current->nivcsw - nagi_thread_preemptions(&shadow->endpoint);
	smp_store_release(&shadow->is_waiting, true);
}

void nagi_exchange_peak(struct nagi_space *space)
{
	const unsigned long told = smp_load_acquire(&space->known_peak);
	unsigned long kept = READ_ONCE(space->mm->hiwater_rss), peak;

	if (kept < told)
		WRITE_ONCE(space->remote.record->peak_resident,
			   READ_ONCE(space->remote.record->resident));
	peak = PHYS_PFN(READ_ONCE(space->remote.record->peak_resident));
	while (kept < peak && !try_cmpxchg(&space->mm->hiwater_rss, &kept, peak))
		;
	if (peak != told)
		smp_store_release(&space->known_peak, peak);
}

void nagi_note_io(struct nagi_shadow *shadow)
{
#ifdef CONFIG_TASK_XACCT
	shadow->io_before = (struct nagi_io_counts){ current->ioac.rchar, current->ioac.wchar,
						     current->ioac.syscr, current->ioac.syscw };
#endif
}

void nagi_forget_io(const struct nagi_shadow *shadow)
{
#ifdef CONFIG_TASK_XACCT
	current->ioac.rchar = shadow->io_before.read;
	current->ioac.wchar = shadow->io_before.written;
	current->ioac.syscr = shadow->io_before.reads;
	current->ioac.syscw = shadow->io_before.writes;
#endif
}

void nagi_overlap_begin(struct nagi_shadow *shadow)
{
	shadow->preemptions = current->nivcsw;
	shadow->overlap_began = local_clock();
}

void nagi_overlap_end(struct nagi_shadow *shadow)
{
	const u64 span = local_clock() - shadow->overlap_began;

	/* After a preemption, an unknown part of the span was another task's. */
	WRITE_ONCE(shadow->prepaid_ns, current->nivcsw == shadow->preemptions ? span : 0);
}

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
	return READ_ONCE(shadow->unsampled_ns) |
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
		if (!READ_ONCE(shadow->is_waiting) || !READ_ONCE(shadow->unsampled_ns))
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
	spin_lock_irq(&shadow->charge_lock);
	shadow->prepaid_ns += min_t(u64, local_clock() - start, 2 * TICK_NSEC);
	if (READ_ONCE(current->posix_cputimers_work.scheduled))
		shadow->unsampled_ns = 0;
	spin_unlock_irq(&shadow->charge_lock);
	return READ_ONCE(current->posix_cputimers_work.scheduled);
}

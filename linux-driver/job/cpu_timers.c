// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/cpu_timers.h"

#include <linux/posix-timers.h>
#include <linux/sched/clock.h>

#include "linux-driver/job/signals.h"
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

static int signal_of(int clock)
{
	return clock == CPUCLOCK_PROF ? SIGPROF : SIGVTALRM;
}

/* A repeating one of setitimer(), which is all that the process has on that clock. */
static bool interval_is_over(const struct task_struct *task, int clock)
{
	const struct signal_struct *process = task->signal;
	const struct task_cputime_atomic *sums = &process->cputimer.cputime_atomic;
	const u64 end = READ_ONCE(process->it[clock].expires);

	return end && READ_ONCE(process->it[clock].incr) &&
	       RB_EMPTY_ROOT(&process->posix_cputimers.bases[clock].tqhead.rb_root.rb_root) &&
	       atomic64_read(&sums->utime) +
			       (clock == CPUCLOCK_PROF ? atomic64_read(&sums->stime) : 0) >=
		       end;
}

/* A second signal would be lost in one that is pending. */
static bool can_take_sample(const struct nagi_shadow *shadow, int clock)
{
	const struct task_struct *task = shadow->endpoint.task;

	return interval_is_over(task, clock) &&
	       !((nagi_thread_signal_mask(&shadow->endpoint) | nagi_pending_for(task)) &
		 sigmask(signal_of(clock)));
}

/* Returns false if Linux has done so meanwhile. */
static bool begin_next_interval(struct task_struct *task, int clock)
{
	const unsigned long limit_s =
		clock == CPUCLOCK_PROF ? task_rlimit(task, RLIMIT_CPU) : RLIM_INFINITY;
	struct signal_struct *process = task->signal;
	struct sighand_struct *handlers;
	bool is_over = false;

	rcu_read_lock();
	handlers = rcu_dereference(task->sighand);
	if (handlers) {
		spin_lock_irq(&handlers->siglock);
		is_over = handlers == rcu_access_pointer(task->sighand) &&
			  interval_is_over(task, clock);
		if (is_over) {
			process->it[clock].expires += process->it[clock].incr;
			WRITE_ONCE(process->posix_cputimers.bases[clock].nextevt,
				   min_t(u64, process->it[clock].expires,
					 size_mul(limit_s, NSEC_PER_SEC)));
		}
		spin_unlock_irq(&handlers->siglock);
	}
	rcu_read_unlock();
	return is_over;
}

static struct nagi_shadow *next_to_sample(struct nagi_space *space)
{
	struct nagi_shadow *shadow, *busiest = NULL;

	list_for_each_entry(shadow, &space->shadows, link) {
		if (READ_ONCE(shadow->books.unsampled_ns) >
			    (busiest ? READ_ONCE(busiest->books.unsampled_ns) : 0) &&
		    nagi_task_in_space(shadow) && nagi_thread_is_running(&shadow->endpoint) &&
		    (can_take_sample(shadow, CPUCLOCK_PROF) ||
		     can_take_sample(shadow, CPUCLOCK_VIRT)))
			busiest = shadow;
	}
	return busiest;
}

/*
 * Linux fires a timer once in a tick of each CPU, and its few cannot keep up with many cores. A
 * profiler would then get the samples of a parallel phase in the serial one that follows.
 */
static void fire_interval_timers(struct nagi_space *space)
{
	struct nagi_shadow *shadow;

	for (unsigned int left = space->shadow_count; left && (shadow = next_to_sample(space));
	     left--) {
		struct task_struct *task = shadow->endpoint.task;

		for (int clock = CPUCLOCK_PROF; clock <= CPUCLOCK_VIRT; clock++) {
			if (can_take_sample(shadow, clock) && begin_next_interval(task, clock))
				send_sig_info(signal_of(clock), SEND_SIG_PRIV, task);
		}
		spin_lock_irq(&shadow->books.lock);
		shadow->books.unsampled_ns = 0;
		spin_unlock_irq(&shadow->books.lock);
	}
}

/*
 * A process's signal goes to the shadow that fires it. So each must fire as often as its thread has
 * run. One that has gone to sleep since fires only if no thread is at work in either kernel.
 */
void nagi_wake_for_cpu_timers(struct nagi_space *space)
{
	struct nagi_shadow *shadow, *busiest = NULL;
	bool any_works = false;

	fire_interval_timers(space);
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

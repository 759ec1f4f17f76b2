// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/cputime.h"

#include <linux/sched/cputime.h>

#include "linux-driver/job/resident.h"
#include "linux-driver/job/rusage.h"

/* How much a thread may run before its next request has it charged. */
#define CHARGE_EVERY_US 100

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

/* Overlap beyond what the thread has run is the shadow's own time, and stays on its books. */
static void charge_locked(struct nagi_shadow *shadow)
{
	const struct nagi_endpoint *thread = &shadow->endpoint;
	const struct nagi_usage *on_linux = nagi_thread_usage_on_linux(thread);
	const u64 time = nagi_thread_run_ns(thread), faults = nagi_thread_faults(thread);
	struct nagi_books *books = &shadow->books;
	struct task_struct *task = thread->task;

	if (time > books->charged_ns) {
		const u64 gain = time - books->charged_ns;
		const u64 prepaid =
			min(gain, READ_ONCE(books->overlap_ns) - books->settled_overlap_ns);

		add_user_time(task, gain, prepaid);
		atomic64_add(gain, &shadow->space->job->cpu_ns);
		atomic64_add(gain, &shadow->space->lwk->cores[nagi_thread_core(thread)].cpu_ns);
		books->settled_overlap_ns += prepaid;
		books->unsampled_ns += gain;
		books->charged_ns = time;
	}
	if (faults > books->charged_faults) {
		task->min_flt += faults - books->charged_faults;
		books->charged_faults = faults;
	}

	/* Linux's switches during a wait for the thread are not the thread's. */
	if (smp_load_acquire(&books->is_asleep)) {
		task->nvcsw = on_linux->sleeps + nagi_thread_sleeps(thread);
		task->nivcsw = on_linux->preemptions + nagi_thread_preemptions(thread);
	}
}

/* With interrupts off, since the tick writes the same fields. */
void nagi_charge(struct nagi_shadow *shadow)
{
	spin_lock_irq(&shadow->books.lock);
	charge_locked(shadow);
	spin_unlock_irq(&shadow->books.lock);
}

/* Linux's run time is as of the last tick or switch, so it can only make up for lost laps. */
static void catch_up_locked(struct nagi_shadow *shadow)
{
	struct nagi_usage *usage = nagi_thread_usage_on_linux(&shadow->endpoint);
	struct nagi_books *books = &shadow->books;
	const s64 system_ns = current->se.sum_exec_runtime - books->charged_ns -
			      (books->overlap_ns - books->settled_overlap_ns) - usage->user_ns;

	WRITE_ONCE(usage->system_ns, max_t(s64, usage->system_ns, system_ns));
	WRITE_ONCE(usage->minor_faults, current->min_flt - books->charged_faults);
	WRITE_ONCE(usage->major_faults, current->maj_flt);
	WRITE_ONCE(usage->blocks_read, task_io_get_inblock(current));
	WRITE_ONCE(usage->blocks_written, task_io_get_oublock(current));
	shadow->settings_are_due = true;
	books->sleeps = current->nvcsw;
	books->preemptions = current->nivcsw;
	books->linux_events = nagi_events_on_linux();
}

void nagi_book_call(struct nagi_shadow *shadow)
{
	struct nagi_usage *usage = nagi_thread_usage_on_linux(&shadow->endpoint);
	struct nagi_books *books = &shadow->books;

	spin_lock_irq(&books->lock);
	WRITE_ONCE(usage->sleeps, usage->sleeps + current->nvcsw - books->sleeps);
	WRITE_ONCE(usage->preemptions, usage->preemptions + current->nivcsw - books->preemptions);
	catch_up_locked(shadow);
	spin_unlock_irq(&books->lock);
	nagi_publish_peak(shadow);
}

void nagi_book_wait(struct nagi_shadow *shadow)
{
	const struct nagi_endpoint *thread = &shadow->endpoint;
	struct nagi_books *books = &shadow->books;

	spin_lock_irq(&books->lock);
	books->is_asleep = true;
	charge_locked(shadow);
	books->is_asleep = false;
	books->settled_overlap_ns = books->overlap_ns;
	catch_up_locked(shadow);
	spin_unlock_irq(&books->lock);
	books->lwk_events = nagi_events_on_lwk(thread);
	books->due_at_cycles = nagi_thread_run_cycles(thread) +
			       (u64)thread->link->cycles_khz * CHARGE_EVERY_US / USEC_PER_MSEC;
	books->lap_began = get_cycles();
	if (nagi_thread_has_new_size(&shadow->endpoint)) {
		nagi_exchange_peak(shadow->space);
		nagi_show_if_shrunk(shadow->space);
	}
}

/* What the task used before an exec stays its own. */
void nagi_open_books(struct nagi_shadow *shadow)
{
	struct nagi_usage *usage = nagi_thread_usage_on_linux(&shadow->endpoint);

	task_cputime_adjusted(current, &usage->user_ns, &usage->system_ns);
	shadow->books.cycle_ns = div_u64((u64)NSEC_PER_MSEC << 32, shadow->endpoint.link->host_khz);
	nagi_book_call(shadow);
	shadow->books.lap_began = get_cycles();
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

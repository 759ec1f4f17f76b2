// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/rusage.h"

#include <linux/task_io_accounting_ops.h>

#include "linux-driver/base/maximum.h"
#include "linux-driver/link/mailbox.h"
#include "linux-driver/link/thread.h"

/* Returns whether anything has changed. */
static bool raise_usage(struct nagi_usage *usage, const struct nagi_usage *to)
{
	const struct nagi_usage before = *usage;

	for (size_t word = 0; word < sizeof(*usage) / sizeof(u64); word++)
		nagi_raise_to((u64 *)usage + word, ((const u64 *)to)[word]);
	return memcmp(&before, usage, sizeof(before));
}

void nagi_exchange_peak(struct nagi_space *space)
{
	const unsigned long told = smp_load_acquire(&space->known_peak);
	unsigned long kept = READ_ONCE(space->mm->hiwater_rss), peak;

	if (kept < told) {
		WRITE_ONCE(space->remote.record->peak_resident,
			   READ_ONCE(space->remote.record->resident));
		WRITE_ONCE(space->remote.usage->peak, PFN_PHYS(kept));
		nagi_remote_publish_usage(&space->remote);
	}
	peak = PHYS_PFN(READ_ONCE(space->remote.record->peak_resident));
	while (kept < peak && !try_cmpxchg(&space->mm->hiwater_rss, &kept, peak))
		;
	if (peak != told)
		smp_store_release(&space->known_peak, peak);
}

void nagi_publish_peak(const struct nagi_shadow *shadow)
{
	struct nagi_remote *remote = &shadow->space->remote;
	const u64 peak = PFN_PHYS(max(get_mm_hiwater_rss(current->mm), current->signal->maxrss));

	if (nagi_thread_is_borrower(&shadow->endpoint) || peak <= READ_ONCE(remote->usage->peak))
		return;
	nagi_raise_to(&remote->usage->peak, peak);
	nagi_remote_publish_usage(remote);
}

void nagi_publish_children(struct nagi_shadow *shadow)
{
	struct nagi_process_usage *usage = shadow->space->remote.usage;
	struct signal_struct *process = current->signal;
	struct nagi_usage children;
	unsigned int version;

	do {
		version = read_seqbegin(&process->stats_lock);
		children = (struct nagi_usage){ process->cutime,   process->cstime,
						process->cmin_flt, process->cmaj_flt,
						process->cinblock, process->coublock,
						process->cnvcsw,   process->cnivcsw };
	} while (read_seqretry(&process->stats_lock, version));
	shadow->books.children_ns = children.user_ns + children.system_ns;
	if (nagi_thread_is_borrower(&shadow->endpoint))
		return;
	raise_usage(&usage->children, &children);
	nagi_raise_to(&usage->peak_of_children, PFN_PHYS(process->cmaxrss));
	nagi_remote_publish_usage(&shadow->space->remote);
}

/* With all of the time as the system's. */
static struct nagi_usage usage_of_others(struct task_struct *member)
{
	const struct signal_struct *process = member->signal;
	struct nagi_usage sum = { 0,
				  process->sum_sched_runtime,
				  process->min_flt,
				  process->maj_flt,
				  process->inblock,
				  process->oublock,
				  process->nvcsw,
				  process->nivcsw };
	struct task_struct *task;

	rcu_read_lock();
	for_each_thread(member, task) {
		if (task->flags & PF_IO_WORKER)
			nagi_add_usage(&sum, &(struct nagi_usage){ 0, task->se.sum_exec_runtime,
								   task->min_flt, task->maj_flt,
								   task_io_get_inblock(task),
								   task_io_get_oublock(task),
								   task->nvcsw, task->nivcsw });
	}
	rcu_read_unlock();
	return sum;
}

/* Linux counts a thread among the ended only after we have, so its sums are a lower bound. */
void nagi_publish_other_threads(struct nagi_space *space, struct task_struct *member)
{
	struct nagi_usage *known = &space->remote.usage->others;
	struct signal_struct *process = member->signal;
	struct nagi_usage others;
	unsigned int version;
	u64 missing_ns;

	do {
		version = read_seqbegin(&process->stats_lock);
		others = usage_of_others(member);
	} while (read_seqretry(&process->stats_lock, version));
	missing_ns = others.system_ns - min(others.system_ns, known->user_ns + known->system_ns);
	others.user_ns = clamp(process->utime, known->user_ns, known->user_ns + missing_ns);
	others.system_ns = known->user_ns + known->system_ns + missing_ns - others.user_ns;
	if (raise_usage(known, &others))
		nagi_remote_publish_usage(&space->remote);
}

unsigned int nagi_dismiss_keeping_usage(struct nagi_shadow *shadow)
{
	struct nagi_remote *remote = &shadow->space->remote;
	struct nagi_endpoint *thread = &shadow->endpoint;
	const struct nagi_usage on_lwk = {
		.user_ns = max(nagi_thread_run_ns(thread), READ_ONCE(shadow->books.charged_ns)),
		.minor_faults = nagi_thread_faults(thread),
		.sleeps = nagi_thread_sleeps(thread),
		.preemptions = nagi_thread_preemptions(thread),
	};
	unsigned int core;

	if (nagi_thread_is_borrower(thread))
		return nagi_dismiss_thread(thread);
	preempt_disable(); /* The LWK waits while the version is odd. */
	nagi_remote_step_usage(remote);
	nagi_add_usage(&remote->usage->others, &on_lwk);
	nagi_add_usage(&remote->usage->others, nagi_thread_usage_on_linux(thread));
	nagi_remote_publish_usage(remote);
	core = nagi_dismiss_thread(thread);
	nagi_remote_step_usage(remote);
	preempt_enable();
	return core;
}

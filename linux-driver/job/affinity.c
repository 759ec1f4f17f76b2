// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/affinity.h"

#include "linux-driver/job/lookup.h"

static int move(struct nagi_shadow *shadow, int core, struct nagi_cpu_mask cpus)
{
	struct nagi_order order = {
		NAGI_MOVE_THREAD, 0, { shadow->endpoint.slot }, &cpus, sizeof(cpus)
	};

	return nagi_remote_call(&shadow->space->remote, core, &order);
}

static int ask_inherited(struct nagi_shadow *shadow, int core, bool holds_filter,
			 struct nagi_inherited *inherited)
{
	struct nagi_order order = { NAGI_INHERIT,
				    0,
				    { shadow->endpoint.slot, holds_filter },
				    inherited,
				    sizeof(*inherited) };

	return nagi_remote_call(&shadow->space->remote, core, &order);
}

struct search {
	struct nagi_shadow *caller;
	struct task_struct *task;
	const struct nagi_cpu_mask *wanted; /* NULL to read it. */
	struct nagi_cpu_mask *found;
	int result;
};

/* Hold its space's shadows_lock. A utility thread's affinity is Linux's. */
static void visit_shadow(struct nagi_shadow *shadow, struct search *search)
{
	const int core = READ_ONCE(search->caller->space->remote.recent_core);
	struct nagi_inherited inherited = {};

	if (READ_ONCE(shadow->utility.is_prepared))
		return;
	if (search->wanted) {
		search->result = move(shadow, core, *search->wanted);
	} else if (!ask_inherited(shadow, core, false, &inherited)) {
		*search->found = inherited.settings.affinity;
		search->result = 0;
	}
}

static void visit_attached(struct nagi_shadow *shadow, struct search *search)
{
	mutex_lock(&shadow->space->shadows_lock);
	if (atomic_read(&shadow->endpoint.state) != NAGI_ENDPOINT_GONE &&
	    nagi_task_in_space(shadow))
		visit_shadow(shadow, search);
	mutex_unlock(&shadow->space->shadows_lock);
}

/* Until a child attaches, only its parent's proxy vouches for its id. It may do so at any time. */
static void visit_newborn(struct nagi_space *space, struct search *search)
{
	struct nagi_shadow *shadow;

	mutex_lock(&space->shadows_lock);
	list_for_each_entry(shadow, &space->shadows, link) {
		if (smp_load_acquire(&shadow->endpoint.task)
			    ? nagi_task_in_space(shadow) == search->task
			    : shadow->born_as && shadow->born_as == task_pid(search->task))
			visit_shadow(shadow, search);
	}
	mutex_unlock(&space->shadows_lock);
}

static void visit_ticket(struct nagi_space *ticket, struct search *search)
{
	struct nagi_cpu_mask *kept = &ticket->inherited.settings.affinity, allowed;

	search->result = 0;
	if (!search->wanted) {
		*search->found = *kept;
	} else if (bitmap_and((unsigned long *)allowed.words,
			      (unsigned long *)search->wanted->words,
			      (unsigned long *)ticket->job->cores.words, NAGI_MAX_CPUS)) {
		*kept = allowed;
		ticket->executor_has_moved = true;
	} else {
		search->result = -EINVAL;
	}
}

static bool may_move(struct task_struct *task)
{
	const struct cred *other = get_task_cred(task);
	const bool allowed = uid_eq(current_euid(), other->euid) ||
			     uid_eq(current_euid(), other->uid) ||
			     ns_capable(other->user_ns, CAP_SYS_NICE);

	put_cred(other);
	return allowed;
}

/* The LWK's lock keeps a thread from passing between its old address space, the ticket and the new
 * one unseen. */
static void visit_task(struct search *search)
{
	struct nagi_job *job = search->caller->space->job;
	struct nagi_shadow *shadow;
	struct nagi_space *space;

	mutex_lock(&job->lwk->lock);
	shadow = nagi_get_shadow_of(search->task);
	list_for_each_entry(space, &job->lwk->spaces, link) {
		if (space->executor == search->task)
			visit_ticket(space, search);
		else if (shadow && shadow->space == space)
			visit_attached(shadow, search);
		else if (!shadow && space->job == job)
			visit_newborn(space, search);
	}
	mutex_unlock(&job->lwk->lock);
	if (shadow)
		nagi_shadow_put(shadow);
}

static int run(struct search *search, pid_t tid)
{
	struct pid *pid = find_get_pid(tid);

	search->task = get_pid_task(pid, PIDTYPE_PID);
	put_pid(pid);
	if (!search->task)
		return -ESRCH;
	search->result = search->wanted && !may_move(search->task) ? -EPERM : -ESRCH;
	if (search->result == -ESRCH)
		visit_task(search);
	put_task_struct(search->task);
	return search->result;
}

int nagi_set_affinity(struct nagi_shadow *caller, pid_t tid, const struct nagi_cpu_mask *cpus)
{
	return run(&(struct search){ .caller = caller, .wanted = cpus }, tid);
}

int nagi_get_affinity(struct nagi_shadow *caller, pid_t tid, struct nagi_cpu_mask *cpus)
{
	return run(&(struct search){ .caller = caller, .found = cpus }, tid);
}

int nagi_leave_to_ticket(struct nagi_shadow *shadow, struct nagi_space *ticket)
{
	struct nagi_inherited inherited = {};
	int err;

	mutex_lock(&ticket->lwk->lock);
	err = ask_inherited(shadow, READ_ONCE(shadow->space->remote.recent_core), true, &inherited);
	if (!err) {
		ticket->inherited = inherited;
		ticket->executor = get_task_struct(current);
	}
	mutex_unlock(&ticket->lwk->lock);
	return err;
}

void nagi_inherit(struct nagi_shadow *shadow)
{
	struct nagi_space *space = shadow->space;

	if (READ_ONCE(space->executor) != current)
		return;
	mutex_lock(&space->lwk->lock);
	if (space->executor_has_moved)
		move(shadow, -1, space->inherited.settings.affinity);
	space->executor = NULL;
	mutex_unlock(&space->lwk->lock);
	put_task_struct(current);
}

/* Each call of sched_setaffinity leaves a new mask, at another address than the last. Linux 6.1
 * keeps none. */
static bool read_new_mask(struct nagi_shadow *shadow)
{
	struct task_struct *task = shadow->endpoint.task;
	struct nagi_cpu_mask mask = {};
	const cpumask_t *kept;
	bool is_new;

	if (!READ_ONCE(task->user_cpus_ptr))
		return false;
	raw_spin_lock_irq(&task->pi_lock);
	kept = task->user_cpus_ptr;
	if (kept)
		bitmap_and((unsigned long *)mask.words, cpumask_bits(kept),
			   (unsigned long *)shadow->space->job->cores.words,
			   min_t(unsigned int, nr_cpu_ids, NAGI_MAX_CPUS));
	raw_spin_unlock_irq(&task->pi_lock);
	is_new = kept != shadow->mask_address || memcmp(&mask, &shadow->mask, sizeof(mask));
	shadow->mask_address = kept;
	shadow->mask = mask;
	return is_new && !bitmap_empty((unsigned long *)mask.words, NAGI_MAX_CPUS);
}

void nagi_follow_affinity(struct nagi_shadow *shadow)
{
	if (smp_load_acquire(&shadow->follows_affinity) && !shadow->space->lwk->link.card &&
	    !READ_ONCE(shadow->utility.is_prepared) && read_new_mask(shadow))
		move(shadow, -1, shadow->mask);
}

void nagi_ignore_affinity_so_far(struct nagi_shadow *shadow)
{
	read_new_mask(shadow);
	smp_store_release(&shadow->follows_affinity, true);
}

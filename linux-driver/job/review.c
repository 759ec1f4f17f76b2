// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/review.h"

#include <linux/time_namespace.h>

#include "linux-driver/base/beat.h"
#include "linux-driver/job/affinity.h"
#include "linux-driver/job/cpu_timers.h"
#include "linux-driver/job/cputime.h"
#include "linux-driver/job/handover.h"
#include "linux-driver/job/resident.h"
#include "linux-driver/job/perf/meter.h"
#include "linux-driver/job/rusage.h"
#include "linux-driver/job/signals.h"
#include "linux-driver/job/tally.h"
#include "linux-driver/link/mailbox.h"
#include "linux-driver/link/seed.h"
#include "linux-driver/link/thread.h"

#define USUAL_STRIDE 4096
#define IDLE_STRIDE (USUAL_STRIDE * 1024 / 3)

/* A step of nice is worth a quarter, as on Linux. */
static struct nagi_priority priority_of(int level, unsigned int policy)
{
	struct nagi_priority priority = { USUAL_STRIDE, 0,
					  policy == SCHED_BATCH || policy == SCHED_IDLE };

	if (level < MAX_RT_PRIO)
		return (struct nagi_priority){ policy == SCHED_RR ? USUAL_STRIDE : 0,
					       MAX_RT_PRIO - level };
	for (int nice = PRIO_TO_NICE(level); nice; nice += nice > 0 ? -1 : 1)
		priority.stride = nice > 0 ? priority.stride * 5 / 4 : priority.stride * 4 / 5;
	if (policy == SCHED_IDLE)
		priority.stride = IDLE_STRIDE;
	return priority;
}

static void publish_priority(struct nagi_shadow *shadow, const struct task_struct *task)
{
	const int level = READ_ONCE(task->prio);
	const unsigned int policy = READ_ONCE(task->policy);
	const u32 both = ~(policy << 8 | (u8)level);

	if (READ_ONCE(shadow->known_priority) != both) {
		WRITE_ONCE(shadow->known_priority, both);
		nagi_thread_set_priority(&shadow->endpoint, priority_of(level, policy));
	}
}

static void publish_limits(struct nagi_shadow *shadow, const struct task_struct *task)
{
	/* Linux reads a soft limit of zero on data as the hard limit. */
	const struct nagi_limits limits = {
		task_rlimit(task, RLIMIT_AS),
		task_rlimit(task, RLIMIT_DATA) ?: task_rlimit_max(task, RLIMIT_DATA),
		task_rlimit(task, RLIMIT_STACK),
		READ_ONCE(shadow->may_lock_all) ? RLIM_INFINITY : task_rlimit(task, RLIMIT_MEMLOCK)
	};
	const u64 old_stack = nagi_thread_stack_limit(&shadow->endpoint);

	if (!nagi_thread_set_limits(&shadow->endpoint, &limits))
		return;
	shadow->space->remote.record->limits = limits;

	/* The window of a process with one thread may be sparse, and end where the stack had to. */
	if (old_stack && limits.stack > old_stack && task->signal->nr_threads == 1) {
		nagi_call_for_attention(&shadow->endpoint, NAGI_SHADOW_WANTED);
		if (task != current)
			nagi_ring_thread(&shadow->endpoint);
	}
}

/* Returns whether the namespace has them all. */
static bool publish_ids(struct nagi_shadow *shadow)
{
	const struct cred *own = current_cred();
	const kuid_t users[] = { own->uid, own->euid, own->suid };
	const kgid_t groups[] = { own->gid, own->egid, own->sgid };
	struct nagi_ids ids = { .are_known = true };

	for (int kind = 0; kind < ARRAY_SIZE(users); kind++) {
		ids.user[kind] = from_kuid(own->user_ns, users[kind]);
		ids.group[kind] = from_kgid(own->user_ns, groups[kind]);
		ids.are_known &= ids.user[kind] != (uid_t)-1 && ids.group[kind] != (gid_t)-1;
	}
	nagi_thread_set_owner(&shadow->endpoint, &ids);
	return ids.are_known;
}

/* Only the task itself changes these, each time to a new record. */
static noinline void publish_identity(struct nagi_shadow *shadow)
{
	struct nagi_space_record *record = shadow->space->remote.record;
	const struct time_namespace *time = current->nsproxy->time_ns;

	shadow->known_credentials = publish_ids(shadow) ? current_cred() : NULL;
	shadow->known_namespaces = current->nsproxy;
	nagi_note_credentials(shadow->space->job);
	WRITE_ONCE(shadow->may_lock_all,
		   current_user_ns() == &init_user_ns && cap_raised(current_cap(), CAP_IPC_LOCK));
	if (IS_ENABLED(CONFIG_TIME_NS)) {
		const s64 monotonic = timespec64_to_ns(&time->offsets.monotonic);
		const s64 boottime = timespec64_to_ns(&time->offsets.boottime);

		record->monotonic_offset = monotonic;
		record->boottime_offset = boottime;
		shadow->clock_restriction = monotonic || boottime ? NAGI_SHIFTED_CLOCKS : 0;
	}
}

void nagi_publish_own_settings(struct nagi_shadow *shadow)
{
	shadow->settings_are_due = false;
	if (shadow->known_credentials != current_cred() ||
	    shadow->known_namespaces != current->nsproxy)
		publish_identity(shadow);
	publish_limits(shadow, current);
	publish_priority(shadow, current);
	nagi_thread_set_controls(&shadow->endpoint,
				 nagi_restrictions() | shadow->clock_restriction);
	if (nagi_time_of_children() != shadow->books.children_ns)
		nagi_publish_children(shadow);
}

static struct task_struct *living_task(const struct nagi_shadow *shadow)
{
	struct task_struct *task = nagi_task_in_space(shadow);

	return task && !(task->flags & PF_EXITING) ? task : NULL;
}

/* Returns whether a CPU-time timer is armed, or a perf event may be read. */
static bool settle_locked(struct nagi_space *space)
{
	bool is_first = true, has_summed = false, is_timed = false;
	struct nagi_shadow *shadow;

	lockdep_assert_held(&space->shadows_lock);
	list_for_each_entry(shadow, &space->shadows, link) {
		struct task_struct *task = living_task(shadow);

		if (!task)
			continue;
		if (!has_summed && !nagi_thread_is_borrower(&shadow->endpoint)) {
			nagi_publish_other_threads(space, task);
			has_summed = true;
		}
		if (is_first) {
			nagi_exchange_peak(space);
			nagi_show_resident(space);
			nagi_tally_space(space);
			WRITE_ONCE(space->oom_adjustment, task->signal->oom_score_adj);
			is_first = false;
		}
		publish_limits(shadow, task);
		publish_priority(shadow, task);
		nagi_review_signals(shadow, task);
		/* Another that is awake has charged itself of late, or is about to. */
		if (task == current || !READ_ONCE(task->on_rq))
			nagi_charge(shadow);
		is_timed |= nagi_has_cpu_timer(task);
		is_timed |= nagi_review_meter(shadow, task);
	}
	return is_timed;
}

void nagi_review_soon(struct nagi_space *space)
{
	cancel_delayed_work(&space->review_work);
	schedule_delayed_work(&space->review_work, 1);
}

/* A CPU-time timer or a perf event needs a review at each tick. */
static void plan_review(struct nagi_space *space, bool is_timed)
{
	if (is_timed)
		nagi_review_soon(space);
	else
		nagi_work_at_step(&space->review_work, 1);
}

void nagi_settle(struct nagi_space *space)
{
	int token;

	mutex_lock(&space->shadows_lock);
	if (nagi_enter(&space->lwk->link, &token) && settle_locked(space))
		nagi_review_soon(space);
	nagi_leave(&space->lwk->link, token);
	mutex_unlock(&space->shadows_lock);
}

/* Returns whether any shadow's task has left the address space. */
static bool pass_on_news(struct nagi_space *space)
{
	const unsigned int steps = smp_load_acquire(&space->lwk->link.clock_steps);
	const bool date_has_changed = xchg(&space->known_clock_steps, steps) != steps;
	struct nagi_shadow *shadow;
	bool any_has_left = false;

	list_for_each_entry(shadow, &space->shadows, link) {
		if (!living_task(shadow)) {
			any_has_left |= shadow->endpoint.task != NULL;
			continue;
		}
		nagi_follow_affinity(shadow);
		if (date_has_changed && nagi_thread_waits_for_date(&shadow->endpoint))
			nagi_ring_thread(&shadow->endpoint);
	}
	return any_has_left;
}

static void review(struct work_struct *work)
{
	struct nagi_space *space =
		container_of(to_delayed_work(work), struct nagi_space, review_work);
	bool any_has_left = false;
	int token;

	mutex_lock(&space->shadows_lock);
	if (nagi_enter(&space->lwk->link, &token) && !list_empty(&space->shadows)) {
		const bool is_timed = settle_locked(space);

		if (is_timed)
			nagi_wake_for_cpu_timers(space);
		any_has_left = pass_on_news(space);
		nagi_reseed_if_due(&space->lwk->link);
		plan_review(space, is_timed);
	}
	nagi_leave(&space->lwk->link, token);
	mutex_unlock(&space->shadows_lock);
	if (any_has_left)
		nagi_sweep_shadows(space);
}

void nagi_review_init(struct nagi_space *space)
{
	INIT_DELAYED_WORK(&space->review_work, review);
	nagi_resident_init(space);
}

void nagi_review_start(struct nagi_space *space)
{
	plan_review(space, nagi_has_cpu_timer(current));
}

void nagi_review_stop(struct nagi_space *space)
{
	cancel_delayed_work_sync(&space->review_work);
	nagi_withdraw_resident(space);
	nagi_untally_space(space);
}

// SPDX-License-Identifier: GPL-2.0
/* Notices a panic, a hang or a lost card. It only reads memory, and interrupts no healthy core. */
#include "linux-driver/partition/watchdog.h"

#include "linux-driver/base/beat.h"
#include "linux-driver/base/compat.h"
#include "linux-driver/machine/machine.h"

#define DEFAULT_PATIENCE_S 3

/* A card's silence shows at the beat after, and we may look just before that. */
#define BEATS_BEHIND 2

/* A core may hang just after a round, and the next still sees what it did before. */
#define LONGEST_UNNOTICED_MS                                                                       \
	(DEFAULT_PATIENCE_S * MSEC_PER_SEC + MSEC_PER_SEC / NAGI_BEATS_PER_SECOND)

static_assert(LONGEST_UNNOTICED_MS + NAGI_FIRST_REPORT_MS + NAGI_ALL_REPORT_MS + NAGI_PARK_ALL_MS +
			      NAGI_TELL_JOBS_MS <
		      5 * MSEC_PER_SEC,
	      "the manual promises that jobs end within 5 s of a failure");

/* Any sign of life changes it. */
static u64 activity_of(const struct nagi_core_record *record)
{
	const struct nagi_core_counters *counters = &record->counters;

	return READ_ONCE(record->progress) + READ_ONCE(counters->syscalls) +
	       READ_ONCE(counters->faults) + READ_ONCE(counters->interrupts) +
	       READ_ONCE(counters->switches);
}

/* It counts rounds, not time, so that a pause of the whole machine is no hang. */
static unsigned int most_rounds(const struct nagi_run *run)
{
	return (run->patience_s ?: DEFAULT_PATIENCE_S) * NAGI_BEATS_PER_SECOND;
}

static struct nagi_run_core *find_hung_core(struct nagi_run *run)
{
	for_each_core(core, run) {
		const u64 before = core->activity;

		if (READ_ONCE(core->record->in_kernel))
			core->activity = activity_of(core->record);
		else
			core->activity = 0;
		if (!core->activity || core->activity != before)
			core->still_rounds = 0;
		else if (++core->still_rounds >= most_rounds(run))
			return core;
	}
	return NULL;
}

static bool has_errors(struct nagi_run *run)
{
	if (!run->device->core_ops->report_errors)
		return false;
	for_each_core(core, run) {
		if (nagi_has_errors(&core->record->errors))
			return true;
	}
	return false;
}

static void report_errors(struct work_struct *work)
{
	struct nagi_run *run = container_of(work, struct nagi_run, reporting);

	run->device->core_ops->report_errors(run);
}

static void fail(struct work_struct *work)
{
	struct nagi_run *run = container_of(work, struct nagi_run, failing);
	/* When a whole card stands still, one of its cores may be the first to seem hung. */
	const char *loss = run->loss ?: nagi_run_find_loss(run, most_rounds(run) / 2);
	char what[40];

	cancel_work_sync(&run->reporting);
	if (run->device->core_ops->report_errors)
		run->device->core_ops->report_errors(run);
	if (loss) {
		nagi_run_abandon(run, loss);
	} else if (READ_ONCE(run->boot->state) != NAGI_LWK_RUNNING) {
		nagi_run_fail(run, NAGI_STATUS_PANIC, "the LWK panicked");
	} else if (run->hung_core) {
		snprintf(what, sizeof(what), "the LWK hung on CPU %u", run->hung_core->cpu);
		nagi_run_fail(run, NAGI_STATUS_HUNG, what);
	} else {
		nagi_run_fail(run, NAGI_STATUS_HUNG, "the LWK hung, and does not answer Linux");
	}
}

/* A timer wakes no other CPU, and no real-time task can hold it up. */
static void watch(struct timer_list *timer)
{
	struct nagi_run *run = container_of(timer, struct nagi_run, watchdog);

	run->hung_core = find_hung_core(run);
	run->loss = nagi_run_find_loss(run, most_rounds(run) - BEATS_BEHIND);
	if (run->loss || run->hung_core || READ_ONCE(run->boot->state) != NAGI_LWK_RUNNING ||
	    READ_ONCE(run->is_unresponsive)) {
		queue_work(system_dfl_wq, &run->failing);
	} else {
		if (has_errors(run))
			schedule_work(&run->reporting);
		nagi_watchdog_start(run);
	}
}

void nagi_watchdog_init(struct nagi_run *run)
{
	timer_setup(&run->watchdog, watch, 0);
	INIT_WORK(&run->reporting, report_errors);
	INIT_WORK(&run->failing, fail);
}

void nagi_watchdog_start(struct nagi_run *run)
{
	mod_timer(&run->watchdog, jiffies + nagi_until_step(NAGI_STEPS_PER_BEAT));
}

void nagi_watchdog_stop(struct nagi_run *run)
{
	timer_delete_sync(&run->watchdog);
	cancel_work_sync(&run->failing);
	cancel_work_sync(&run->reporting);
}

void nagi_watchdog_fail_now(struct nagi_run *run)
{
	nagi_watchdog_stop(run);
	if (run->status == NAGI_STATUS_RUNNING)
		fail(&run->failing);
}

// SPDX-License-Identifier: GPL-2.0
/* Notices a panic or a hang. It only reads memory, so it never interrupts a healthy core. */
#include "linux-driver/partition/watchdog.h"

#include "linux-driver/base/compat.h"
#include "linux-driver/machine/machine.h"

#define ROUNDS_PER_SECOND 4
#define DEFAULT_PATIENCE_S 3

/* A core may hang just after a round, and the next still sees what it did before. */
#define LONGEST_UNNOTICED_MS (DEFAULT_PATIENCE_S * MSEC_PER_SEC + MSEC_PER_SEC / ROUNDS_PER_SECOND)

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
static struct nagi_run_core *find_hung_core(struct nagi_run *run)
{
	const unsigned int limit = (run->patience_s ?: DEFAULT_PATIENCE_S) * ROUNDS_PER_SECOND;

	for_each_core(core, run) {
		const u64 before = core->activity;

		if (READ_ONCE(core->record->in_kernel))
			core->activity = activity_of(core->record);
		else
			core->activity = 0;
		if (!core->activity || core->activity != before)
			core->still_rounds = 0;
		else if (++core->still_rounds >= limit)
			return core;
	}
	return NULL;
}

static void watch(struct work_struct *work)
{
	struct nagi_run *run = container_of(to_delayed_work(work), struct nagi_run, watchdog);
	const struct nagi_run_core *hung = find_hung_core(run);
	char what[40];

	nagi_run_report_errors(run);
	if (READ_ONCE(run->boot->state) != NAGI_LWK_RUNNING) {
		nagi_run_fail(run, NAGI_STATUS_PANIC, "the LWK panicked");
	} else if (hung) {
		snprintf(what, sizeof(what), "the LWK hung on CPU %u", hung->cpu);
		nagi_run_fail(run, NAGI_STATUS_HUNG, what);
	} else if (READ_ONCE(run->is_unresponsive)) {
		nagi_run_fail(run, NAGI_STATUS_HUNG, "the LWK hung, and does not answer Linux");
	} else {
		nagi_watchdog_start(run);
	}
}

void nagi_watchdog_init(struct nagi_run *run)
{
	INIT_DELAYED_WORK(&run->watchdog, watch);
}

void nagi_watchdog_start(struct nagi_run *run)
{
	queue_delayed_work(system_dfl_wq, &run->watchdog, HZ / ROUNDS_PER_SECOND);
}

void nagi_watchdog_stop(struct nagi_run *run)
{
	cancel_delayed_work_sync(&run->watchdog);
}

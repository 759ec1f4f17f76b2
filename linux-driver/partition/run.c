// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/run.h"

#include <linux/delay.h>

#include "linux-driver/machine/machine.h"

#define LOG_ROUND_MS 40

void nagi_run_report_errors(struct nagi_run *run)
{
	for_each_core(core, run)
		nagi_report_errors(core->cpu, &core->record->errors);
}

void nagi_run_park_cores(struct nagi_run *run)
{
	for_each_core(core, run) {
		if (core->launched)
			nagi_park(core->parking);
		core->launched = false;
	}
	nagi_run_report_errors(run);
}

static bool all_have_reported(struct nagi_run *run)
{
	for_each_core(core, run) {
		if (core->started &&
		    !memchr_inv(core->record->crash_registers, 0, NAGI_CRASH_REGISTERS * 8))
			return false;
	}
	return true;
}

static void wait_for_log(struct nagi_run *run, bool from_all)
{
	const int most_ms = from_all ? NAGI_ALL_REPORT_MS : NAGI_FIRST_REPORT_MS;

	for (int round = 0; round < most_ms / LOG_ROUND_MS; round++) {
		const u64 written = READ_ONCE(run->log->written);
		const bool reported = !from_all || all_have_reported(run);

		msleep(LOG_ROUND_MS);
		if (reported && READ_ONCE(run->log->written) == written)
			break;
	}
}

void nagi_run_fail(struct nagi_run *run, enum nagi_status status, const char *what)
{
	char reason[128];

	pr_err("%s: %s\n", run->instance->name, what);
	/* An alarm would cut short the report of a core that is panicking. */
	wait_for_log(run, false);
	if (status == NAGI_STATUS_HUNG)
		smp_store_mb(run->boot->state, NAGI_LWK_HUNG);
	for_each_core(core, run) {
		if (core->started)
			nagi_alarm_core(core->hardware_id);
	}
	wait_for_log(run, true);
	nagi_run_park_cores(run);

	WRITE_ONCE(run->status, status);
	snprintf(reason, sizeof(reason), "%s: see 'ihkosctl %u kmsg'", what, run->instance->index);
	run->ops->stopped(run, reason);
	nagi_instance_notify(run->instance);
}

static void free_run(struct kref *references)
{
	struct nagi_run *run = container_of(references, struct nagi_run, references);

	if (run->ops)
		run->ops->release(run);
	kvfree(run->chunks);
	kvfree(run);
}

void nagi_run_put(struct nagi_run *run)
{
	kref_put(&run->references, free_run);
}

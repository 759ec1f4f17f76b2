// SPDX-License-Identifier: GPL-2.0
/* Runs an LWK on CPUs that were Linux's. */
#include <linux/mm.h>

#include "linux-driver/machine/machine.h"
#include "linux-driver/partition/siblings.h"
#include "linux-driver/partition/start.h"

static int claim(struct nagi_run *run, struct nagi_refusal *why)
{
	for_each_core(core, run) {
		const struct nagi_cpu *record = nagi_reserved_cpu(nagi_host, core->cpu);
		int err;

		core->hardware_id = record->hardware_id;
		core->parking = record->parking;
		err = nagi_check_parked(core->parking, why);
		if (err)
			return err;
	}
	return nagi_claim_whole_cores(run->instance, why);
}

static void unclaim(struct nagi_run *run)
{
	nagi_free_whole_cores(run->instance);
}

static void describe(struct nagi_run *run)
{
	nagi_describe_machine(run->boot);
}

static int launch_core(struct nagi_run *run, unsigned int index, void *launch)
{
	return nagi_launch_core(launch, run->cores[index].parking, index);
}

static int start(struct nagi_run *run, struct nagi_refusal *why)
{
	struct nagi_launch *launch = nagi_launch_begin(run->boot);
	int err;

	if (!launch)
		return -ENOMEM;
	err = nagi_run_launch_cores(run, launch_core, launch, why);
	nagi_launch_end(launch);
	return err;
}

static void alarm(struct nagi_run *run)
{
	for_each_core(core, run) {
		if (core->started)
			nagi_alarm_core(core->parking);
	}
}

static void report_errors(struct nagi_run *run)
{
	for_each_core(core, run)
		nagi_report_errors(core->cpu, &core->record->errors);
}

/* Like pages that I/O pins for ever, these are left out of later boots, and never become free. */
static void leave_memory_to_cores(struct nagi_run *run)
{
	pr_err("%s: its memory stays out of use until the node restarts\n", run->instance->name);
	for (const struct nagi_chunk *chunk = run->chunks; chunk < run->chunks + run->chunk_count;
	     chunk++) {
		for (u64 at = chunk->start; at < chunk->start + chunk->size; at += PAGE_SIZE) {
			get_page(pfn_to_page(PHYS_PFN(at)));
			cond_resched();
		}
	}
}

static void stop(struct nagi_run *run)
{
	bool have_stopped = true;

	for_each_core(core, run) {
		if (core->launched)
			have_stopped &= nagi_park(core->parking);
		core->launched = false;
	}
	if (!have_stopped)
		leave_memory_to_cores(run);
	report_errors(run);
}

const struct nagi_core_ops nagi_host_core_ops = {
	.claim = claim,
	.unclaim = unclaim,
	.describe = describe,
	.start = start,
	.alarm = alarm,
	.stop = stop,
	.report_errors = report_errors,
};

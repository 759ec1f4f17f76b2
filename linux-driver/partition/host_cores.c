// SPDX-License-Identifier: GPL-2.0
/* Runs an LWK on CPUs that were Linux's. */
#include "linux-driver/machine/machine.h"
#include "linux-driver/partition/siblings.h"
#include "linux-driver/partition/start.h"

static int claim(struct nagi_run *run, struct nagi_refusal *why)
{
	for_each_core(core, run) {
		const struct nagi_cpu *record = nagi_reserved_cpu(nagi_host, core->cpu);

		core->hardware_id = record->hardware_id;
		core->parking = record->parking;
		if (nagi_has_old_microcode(core->parking))
			return nagi_refuse(
				why, -ESTALE,
				"CPU %u lacks the microcode that Linux has loaded: run mcstop+release.sh first",
				core->cpu);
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
			nagi_alarm_core(core->hardware_id);
	}
}

static void report_errors(struct nagi_run *run)
{
	for_each_core(core, run)
		nagi_report_errors(core->cpu, &core->record->errors);
}

static void stop(struct nagi_run *run)
{
	for_each_core(core, run) {
		if (core->launched)
			nagi_park(core->parking);
		core->launched = false;
	}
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

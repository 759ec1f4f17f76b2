// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/start.h"

#include <linux/delay.h>

#include "linux-driver/machine/machine.h"
#include "linux-driver/partition/cpus.h"
#include "linux-driver/partition/records.h"
#include "linux-driver/partition/routes.h"
#include "linux-driver/partition/siblings.h"
#include "linux-driver/partition/watchdog.h"

/* The first core also describes all the memory, which takes longer the more there is. */
#define START_PATIENCE (10 * HZ)
#define START_BYTES_PER_SECOND (32ULL << 30)

static unsigned long start_patience(const struct nagi_run *run)
{
	u64 bytes = 0;

	for (unsigned int i = 0; i < run->chunk_count; i++)
		bytes += run->chunks[i].size;
	return START_PATIENCE + bytes / START_BYTES_PER_SECOND * HZ;
}

static enum nagi_status wait_for_start(struct nagi_run *run, struct nagi_run_core *core)
{
	const unsigned long deadline = jiffies + start_patience(run);

	while (!smp_load_acquire(&core->record->started)) {
		if (READ_ONCE(run->boot->state) == NAGI_LWK_PANICKED)
			return NAGI_STATUS_PANIC;
		if (time_after(jiffies, deadline))
			return NAGI_STATUS_HUNG;
		usleep_range(500, 1000);
	}
	core->started = true;
	return NAGI_STATUS_RUNNING;
}

static int start_core(struct nagi_run *run, struct nagi_run_core *core, struct nagi_launch *launch,
		      struct nagi_refusal *why)
{
	enum nagi_status status;
	int err;

	core->launched = true;
	core->record->bus_locks_are_fatal = nagi_reserved_cpu(core->cpu)->bus_locks_are_fatal;
	err = nagi_launch_core(launch, core->parking, core - run->cores);
	if (err)
		return nagi_refuse(why, err, "CPU %u did not start (%pe)", core->cpu, ERR_PTR(err));
	status = wait_for_start(run, core);
	if (status != NAGI_STATUS_RUNNING) {
		nagi_refuse(why, 0, "the LWK %s while it started CPU %u",
			    status == NAGI_STATUS_PANIC ? "panicked" : "hung", core->cpu);
		nagi_run_fail(run, status, why->text);
	}
	return 0;
}

int nagi_run_start(struct nagi_run *run, struct nagi_refusal *why)
{
	struct nagi_launch *launch = nagi_launch_begin(run->boot);
	int err = 0;

	if (!launch)
		return -ENOMEM;
	for_each_core(core, run) {
		err = start_core(run, core, launch, why);
		if (!core->started)
			break;
	}
	nagi_launch_end(launch);

	if (run->cores[run->core_count - 1].started) {
		run->status = NAGI_STATUS_RUNNING;
		nagi_watchdog_start(run);
	}
	return err;
}

static int check_microcode(struct nagi_run *run, struct nagi_refusal *why)
{
	for_each_core(core, run) {
		if (nagi_has_old_microcode(core->parking))
			return nagi_refuse(
				why, -ESTALE,
				"CPU %u lacks the microcode that Linux has loaded: run mcstop+release.sh first",
				core->cpu);
	}
	return 0;
}

static struct nagi_run *new_run(struct nagi_instance *instance, unsigned int patience_s)
{
	struct nagi_run *run = nagi_zalloc(struct_size(run, cores, instance->cpu_count));

	if (!run)
		return NULL;
	kref_init(&run->references);
	run->instance = instance;
	run->status = NAGI_STATUS_BOOTING;
	run->patience_s = patience_s;
	run->core_count = instance->cpu_count;
	nagi_watchdog_init(run);
	nagi_choose_routes(instance);
	for_each_core(core, run) {
		const struct nagi_route *route = &instance->cpus[core - run->cores];

		core->cpu = route->cpu;
		core->linux_cpu = route->linux_cpu;
		core->hardware_id = nagi_reserved_cpu(route->cpu)->hardware_id;
		core->parking = nagi_reserved_cpu(route->cpu)->parking;
	}
	return run;
}

struct nagi_run *nagi_run_prepare(struct nagi_instance *instance, unsigned int patience_s,
				  struct nagi_refusal *why)
{
	struct nagi_run *run = new_run(instance, patience_s);
	int err;

	if (!run)
		return ERR_PTR(-ENOMEM);
	err = check_microcode(run, why) ?: nagi_claim_whole_cores(instance, why);
	if (err)
		goto out_put;
	err = nagi_lay_out_records(run, why);
	if (err)
		goto out_free_cores;
	return run;

out_free_cores:
	nagi_free_whole_cores(instance);
out_put:
	nagi_run_put(run);
	return ERR_PTR(err);
}

void nagi_run_stop(struct nagi_run *run)
{
	nagi_watchdog_stop(run);
	WRITE_ONCE(run->status, NAGI_STATUS_SHUTDOWN);
	nagi_run_park_cores(run);
	nagi_free_whole_cores(run->instance);
	if (run->ops)
		run->ops->stopped(run, "the LWK was shut down");
}

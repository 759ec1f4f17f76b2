// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/start.h"

#include <linux/delay.h>

#include "linux-driver/base/beat.h"
#include "linux-driver/card/registry.h"
#include "linux-driver/partition/records.h"
#include "linux-driver/partition/routes.h"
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

/* If it does not start, this ends the run and fills in @why. */
static void wait_for_start(struct nagi_run *run, struct nagi_run_core *core,
			   struct nagi_refusal *why)
{
	const unsigned long deadline = jiffies + start_patience(run);

	for (;; usleep_range(500, 1000)) {
		const bool has_started = smp_load_acquire(&core->record->started);
		const bool has_panicked = READ_ONCE(run->boot->state) == NAGI_LWK_PANICKED;
		const char *loss =
			nagi_run_find_loss(run, START_PATIENCE / HZ * NAGI_BEATS_PER_SECOND);

		if (loss) {
			nagi_refuse(why, 0, "%s", loss);
			nagi_run_abandon(run, loss);
			return;
		}
		if (has_started) {
			core->started = true;
			return;
		}
		if (has_panicked || time_after(jiffies, deadline)) {
			nagi_refuse(why, 0, "the LWK %s while it started CPU %u",
				    has_panicked ? "panicked" : "hung", core->cpu);
			nagi_run_fail(run, has_panicked ? NAGI_STATUS_PANIC : NAGI_STATUS_HUNG,
				      why->text);
			return;
		}
	}
}

int nagi_run_launch_cores(struct nagi_run *run, nagi_launcher *launch, void *context,
			  struct nagi_refusal *why)
{
	for_each_core(core, run) {
		int err;

		core->launched = true;
		err = launch(run, core - run->cores, context);
		if (err)
			return nagi_refuse(why, err, "CPU %u did not start (%pe)", core->cpu,
					   ERR_PTR(err));
		wait_for_start(run, core, why);
		if (!core->started)
			break;
	}
	return 0;
}

int nagi_run_start(struct nagi_run *run, struct nagi_refusal *why)
{
	const int err = run->device->core_ops->start(run, why);

	if (run->cores[run->core_count - 1].started) {
		run->status = NAGI_STATUS_RUNNING;
		nagi_watchdog_start(run);
	}
	return err;
}

static void unclaim(struct nagi_run *run)
{
	if (run->device->core_ops->unclaim)
		run->device->core_ops->unclaim(run);
}

static struct nagi_run *new_run(struct nagi_instance *instance, unsigned int patience_s)
{
	struct nagi_run *run = nagi_zalloc(struct_size(run, cores, instance->cpu_count));

	if (!run)
		return NULL;
	kref_init(&run->references);
	run->instance = instance;
	run->device = instance->device;
	run->card = nagi_card_get(instance->device->card);
	run->status = NAGI_STATUS_BOOTING;
	run->patience_s = patience_s;
	run->core_count = instance->cpu_count;
	nagi_watchdog_init(run);
	nagi_choose_routes(instance);
	for_each_core(core, run) {
		const struct nagi_route *route = &instance->cpus[core - run->cores];

		core->cpu = route->cpu;
		core->linux_cpu = route->linux_cpu;
		core->node = nagi_reserved_cpu(run->device, route->cpu)->node;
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
	err = run->device->core_ops->claim(run, why);
	if (err)
		goto out_put;
	err = nagi_lay_out_records(run, why);
	if (err)
		goto out_unclaim;
	return run;

out_unclaim:
	unclaim(run);
out_put:
	nagi_run_put(run);
	return ERR_PTR(err);
}

void nagi_run_stop(struct nagi_run *run)
{
	nagi_watchdog_stop(run);
	WRITE_ONCE(run->status, NAGI_STATUS_SHUTDOWN);
	run->device->core_ops->stop(run);
	unclaim(run);
	if (run->ops)
		run->ops->stopped(run, "the LWK was shut down");
}

// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/run.h"

#include <linux/delay.h>

#include "linux-driver/cpus.h"
#include "linux-driver/machine.h"
#include "linux-driver/siblings.h"

/* The first core also describes all the memory, which takes longer the more there is. */
#define START_PATIENCE (10 * HZ)
#define START_BYTES_PER_SECOND (32ULL << 30)

#define LOG_ROUND_MS 40

static irqreturn_t answer_doorbell(int irq, void *first)
{
	for (struct nagi_run_core *core = first; core; core = core->next_on_doorbell)
		nagi_lwk_doorbell(core->run->lwk, core - core->run->cores);
	return IRQ_HANDLED;
}

static int connect_doorbell(struct nagi_run *run, struct nagi_run_core *core,
			    struct nagi_refusal *why)
{
	int irq;

	for_each_core(first, run) {
		if (first->irq && first->linux_cpu == core->linux_cpu) {
			core->record->doorbell = first->record->doorbell;
			core->next_on_doorbell = first->next_on_doorbell;
			first->next_on_doorbell = core;
			return 0;
		}
	}
	if (!nagi_hold_linux_cpu(core->linux_cpu))
		return nagi_refuse(why, -EINVAL,
				   "CPU %u cannot take interrupts: it is not online in Linux",
				   core->linux_cpu);
	irq = nagi_request_doorbell(core->linux_cpu, answer_doorbell, run->instance->name, core,
				    &core->record->doorbell);
	if (irq < 0) {
		nagi_drop_linux_cpu(core->linux_cpu);
		return nagi_refuse(why, irq, "CPU %u has no interrupt to spare (%pe)",
				   core->linux_cpu, ERR_PTR(irq));
	}
	core->irq = irq;
	return 0;
}

static void disconnect_doorbells(struct nagi_run *run)
{
	for_each_core(core, run) {
		if (core->irq) {
			nagi_free_doorbell(core->irq, core);
			nagi_drop_linux_cpu(core->linux_cpu);
		}
	}
}

void nagi_run_report_errors(struct nagi_run *run)
{
	for_each_core(core, run)
		nagi_report_errors(core->cpu, &core->record->errors);
}

static void park_cores(struct nagi_run *run)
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
	park_cores(run);

	WRITE_ONCE(run->status, status);
	snprintf(reason, sizeof(reason), "%s: see 'ihkosctl %u kmsg'", what, run->instance->index);
	nagi_lwk_abort(run->lwk, reason);
	nagi_instance_notify(run->instance);
}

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

static int start_core(struct nagi_run_core *core, struct nagi_launch *launch,
		      struct nagi_refusal *why)
{
	struct nagi_run *run = core->run;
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

static int start_cores(struct nagi_run *run, struct nagi_refusal *why)
{
	struct nagi_launch *launch = nagi_launch_begin(run->boot);
	int err = 0;

	if (!launch)
		return -ENOMEM;
	for_each_core(core, run) {
		err = start_core(core, launch, why);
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
	for_each_core(core, run) {
		const struct nagi_route *route = &instance->cpus[core - run->cores];

		core->run = run;
		core->cpu = route->cpu;
		core->linux_cpu = route->linux_cpu;
		core->hardware_id = nagi_reserved_cpu(route->cpu)->hardware_id;
		core->parking = nagi_reserved_cpu(route->cpu)->parking;
	}
	return run;
}

struct nagi_run *nagi_run_start(struct nagi_instance *instance, unsigned int patience_s,
				struct nagi_refusal *why)
{
	struct nagi_run *run = new_run(instance, patience_s);
	struct nagi_lwk *lwk;
	int err;

	if (!run)
		return ERR_PTR(-ENOMEM);
	err = check_microcode(run, why) ?: nagi_claim_whole_cores(instance, why);
	if (err)
		goto out_put;
	err = nagi_lay_out_records(run, why);
	if (err)
		goto out_free_cores;
	lwk = nagi_lwk_attach(run->boot, instance->index);
	if (IS_ERR(lwk)) {
		err = PTR_ERR(lwk);
		goto out_free_cores;
	}
	run->lwk = lwk;
	for_each_core(core, run) {
		err = connect_doorbell(run, core, why);
		if (err)
			goto out_stop;
	}
	err = start_cores(run, why);
	if (err)
		goto out_stop;
	return run;

out_stop:
	nagi_run_stop(run);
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
	park_cores(run);
	nagi_free_whole_cores(run->instance);
	nagi_lwk_abort(run->lwk, "the LWK was shut down");
	disconnect_doorbells(run);
}

static void free_run(struct kref *references)
{
	struct nagi_run *run = container_of(references, struct nagi_run, references);

	if (run->lwk)
		nagi_lwk_put(run->lwk);
	kvfree(run->chunks);
	kvfree(run);
}

void nagi_run_put(struct nagi_run *run)
{
	kref_put(&run->references, free_run);
}

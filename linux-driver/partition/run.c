// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/run.h"

#include <linux/delay.h>

#include "linux-driver/card/registry.h"

#define LOG_ROUND_MS 40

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

static void end(struct nagi_run *run, enum nagi_status status, const char *reason)
{
	run->device->core_ops->stop(run);
	WRITE_ONCE(run->status, status);
	run->ops->stopped(run, reason);
	nagi_instance_notify(run->instance);
}

void nagi_run_fail(struct nagi_run *run, enum nagi_status status, const char *what)
{
	char reason[128];

	pr_err("%s: %s\n", run->instance->name, what);
	/* An alarm would cut short the report of a core that is panicking. */
	wait_for_log(run, false);
	if (status == NAGI_STATUS_HUNG)
		WRITE_ONCE(run->boot->state, NAGI_LWK_HUNG);
	smp_mb(); /* The cores look at the state when the alarm comes. */
	run->device->core_ops->alarm(run);
	wait_for_log(run, true);
	snprintf(reason, sizeof(reason), "%s: see 'ihkosctl %u kmsg'", what, run->instance->index);
	end(run, status, reason);
}

const char *nagi_run_find_loss(const struct nagi_run *run, unsigned int beats)
{
	const struct nagi_core_ops *ops = run->device->core_ops;

	return ops->find_loss ? ops->find_loss(run, beats) : NULL;
}

void nagi_run_abandon(struct nagi_run *run, const char *loss)
{
	pr_err("%s: %s\n", run->instance->name, loss);
	end(run, NAGI_STATUS_HUNG, loss);
}

static void free_run(struct kref *references)
{
	struct nagi_run *run = container_of(references, struct nagi_run, references);

	if (run->ops)
		run->ops->release(run);
	nagi_card_put(run->card);
	kvfree(run->chunks);
	kvfree(run);
}

void nagi_run_put(struct nagi_run *run)
{
	kref_put(&run->references, free_run);
}

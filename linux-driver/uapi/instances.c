// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/uapi/instances.h"

#include "linux-driver/job/boot.h"
#include "linux-driver/job/freeze.h"
#include "linux-driver/partition/bad_memory.h"
#include "linux-driver/partition/blocks.h"
#include "linux-driver/partition/image.h"
#include "linux-driver/uapi/devices.h"

#define LONGEST_PATIENCE_S (24 * 60 * 60)

int nagi_instance_create(struct nagi_admin_call *call)
{
	struct nagi_instance *instance = nagi_instance_new(call->device, call->argument, call->why);
	int err;

	if (IS_ERR(instance))
		return PTR_ERR(instance);
	err = nagi_add_instance_file(instance->index, instance->name);
	if (err) {
		nagi_instance_free(instance);
		return err;
	}
	nagi_set_instance(instance->index, instance);
	return instance->index;
}

int nagi_instance_destroy(struct nagi_admin_call *call)
{
	struct nagi_instance *instance = call->instance;
	struct nagi_run *run = instance->run;

	if (!nagi_instance_set_closing(instance, true))
		return nagi_refuse(call->why, -EBUSY, "a process has /dev/%s open", instance->name);
	if (run && READ_ONCE(run->status) == NAGI_STATUS_RUNNING && nagi_lwk_close(run->context)) {
		nagi_instance_set_closing(instance, false);
		return nagi_refuse(call->why, -EBUSY, "instance %u is running a job",
				   instance->index);
	}
	nagi_shut_down(instance);
	nagi_set_instance(instance->index, NULL);
	nagi_remove_instance_file(instance->index);
	nagi_instance_free(instance);
	return 0;
}

int nagi_instance_boot(struct nagi_admin_call *call)
{
	struct nagi_instance *instance = call->instance;
	struct nagi_run *run;
	int err = nagi_instance_check_resources(instance, call->why);

	if (err)
		return err;
	if (!instance->image)
		return nagi_refuse(call->why, -EINVAL, "instance %u has no image loaded",
				   instance->index);
	if (call->argument < 0 || call->argument > LONGEST_PATIENCE_S)
		return nagi_refuse(call->why, -EINVAL, "the time for a hang must be at most a day");
	err = nagi_check_image(instance->image, instance->image_size, call->why);
	if (err)
		return err;

	run = nagi_lwk_boot(instance, call->argument, call->why);
	if (IS_ERR(run))
		return PTR_ERR(run);
	instance->log_cleared_to = 0;
	/* An LWK that failed to boot stays, so that it can be examined. */
	nagi_instance_set_run(instance, run);
	return run->cores[run->core_count - 1].started ? 0 : -EINVAL;
}

void nagi_shut_down(struct nagi_instance *instance)
{
	struct nagi_run *run = instance->run;

	if (run) {
		nagi_lwk_shut_down(run);
		nagi_copy_reserved(&instance->last_log, run->log, sizeof(*run->log));
		if (!nagi_run_is_readable(run))
			instance->last_log.written = 0;
		nagi_instance_set_run(instance, NULL);
		nagi_run_put(run);
	}
	while (instance->cpu_count)
		nagi_reserved_cpu(instance->device, instance->cpus[--instance->cpu_count].cpu)
			->owner = NAGI_POOL;
	nagi_recover_memory(instance->device, instance->index);
}

int nagi_instance_shut_down(struct nagi_admin_call *call)
{
	nagi_shut_down(call->instance);
	return 0;
}

int nagi_instance_freeze(struct nagi_admin_call *call)
{
	struct nagi_lwk *lwk = call->instance->run->context;

	if (lwk->is_frozen)
		return nagi_refuse(call->why, -EBUSY, "instance %u is frozen already",
				   call->instance->index);
	nagi_freeze(lwk);
	return 0;
}

int nagi_instance_thaw(struct nagi_admin_call *call)
{
	struct nagi_lwk *lwk = call->instance->run->context;

	if (!lwk->is_frozen)
		return nagi_refuse(call->why, -EINVAL, "instance %u is not frozen",
				   call->instance->index);
	nagi_thaw(lwk);
	return 0;
}

int nagi_instance_clear_log(struct nagi_admin_call *call)
{
	const u64 written = READ_ONCE(nagi_instance_log(call->instance)->written);
	const int err = nagi_check_readable(call);

	if (!err)
		call->instance->log_cleared_to = written;
	return err;
}

int nagi_instance_watch(struct nagi_admin_call *call)
{
	return nagi_instance_add_watcher(call->instance, call->argument);
}

static int inject(struct nagi_admin_call *call, enum nagi_command command)
{
	const int core = nagi_instance_find_core(call->instance, call->argument, call->why);
	struct nagi_lwk *lwk = call->instance->run->context;

	return core < 0 ? core : nagi_inject(&lwk->link, core, command);
}

int nagi_instance_cause_panic(struct nagi_admin_call *call)
{
	return inject(call, NAGI_INJECT_PANIC);
}

int nagi_instance_cause_hang(struct nagi_admin_call *call)
{
	return inject(call, NAGI_INJECT_HANG);
}

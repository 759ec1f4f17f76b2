// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/instance.h"

#include <linux/nospec.h>

#include "linux-driver/bad_memory.h"
#include "linux-driver/compat.h"
#include "linux-driver/cpus.h"
#include "linux-driver/devices.h"
#include "linux-driver/image.h"
#include "linux-driver/memory.h"
#include "linux-driver/run.h"

#define LONGEST_PATIENCE_S (24 * 60 * 60)

/* To change the table takes this lock inside nagi_admin_lock. Jobs take this one alone. */
static DEFINE_SPINLOCK(table_lock);
static struct nagi_instance *table[NAGI_MAX_INSTANCES];

struct nagi_instance *nagi_find_instance(s64 index)
{
	if (index < 0 || index >= NAGI_MAX_INSTANCES)
		return NULL;
	return table[array_index_nospec(index, NAGI_MAX_INSTANCES)];
}

bool nagi_any_instance(void)
{
	return memchr_inv(table, 0, sizeof(table));
}

struct nagi_instance *nagi_instance_open(unsigned int index)
{
	struct nagi_instance *instance;

	spin_lock(&table_lock);
	instance = nagi_find_instance(index);
	if (instance && instance->closing)
		instance = NULL;
	if (instance)
		instance->opens++;
	spin_unlock(&table_lock);
	return instance;
}

void nagi_instance_close(struct nagi_instance *instance)
{
	spin_lock(&table_lock);
	instance->opens--;
	spin_unlock(&table_lock);
}

struct nagi_run *nagi_instance_get_run(struct nagi_instance *instance)
{
	struct nagi_run *run;

	spin_lock(&table_lock);
	run = instance->run;
	if (run)
		kref_get(&run->references);
	spin_unlock(&table_lock);
	return run;
}

static void set_entry(unsigned int index, struct nagi_instance *instance)
{
	spin_lock(&table_lock);
	table[index] = instance;
	spin_unlock(&table_lock);
}

static void set_run(struct nagi_instance *instance, struct nagi_run *run)
{
	spin_lock(&table_lock);
	instance->run = run;
	spin_unlock(&table_lock);
}

/* Returns whether it is closing now, which an open instance cannot be. */
static bool set_closing(struct nagi_instance *instance, bool closing)
{
	spin_lock(&table_lock);
	instance->closing = closing && !instance->opens;
	spin_unlock(&table_lock);
	return instance->closing;
}

static int choose_index(s64 wanted, struct nagi_refusal *why)
{
	if (wanted == NAGI_ANY_INSTANCE) {
		for (wanted = 0; nagi_find_instance(wanted); wanted++)
			;
	}
	if (wanted < 0 || wanted >= NAGI_MAX_INSTANCES)
		return nagi_refuse(why, -EINVAL, "instances are numbered from 0 to %d",
				   NAGI_MAX_INSTANCES - 1);
	if (table[wanted])
		return nagi_refuse(why, -EEXIST, "instance %lld exists already", wanted);
	return wanted;
}

int nagi_instance_create(struct nagi_admin_call *call)
{
	const int index = choose_index(call->argument, call->why);
	struct nagi_instance *instance;
	int err;

	if (index < 0)
		return index;
	instance = nagi_zalloc(sizeof(*instance));
	if (!instance)
		return -ENOMEM;
	instance->index = index;
	snprintf(instance->name, sizeof(instance->name), "mcos%u", (u8)index);
	mutex_init(&instance->watchers_lock);

	err = nagi_add_device(index, instance->name);
	if (err) {
		kvfree(instance);
		return err;
	}
	set_entry(index, instance);
	return index;
}

int nagi_instance_destroy(struct nagi_admin_call *call)
{
	struct nagi_instance *instance = call->instance;
	struct nagi_run *run = instance->run;

	if (!set_closing(instance, true))
		return nagi_refuse(call->why, -EBUSY, "a process has /dev/%s open", instance->name);
	if (run && READ_ONCE(run->status) == NAGI_STATUS_RUNNING && nagi_lwk_close(run->lwk)) {
		set_closing(instance, false);
		return nagi_refuse(call->why, -EBUSY, "instance %u is running a job",
				   instance->index);
	}
	nagi_instance_shut_down(call);
	set_entry(instance->index, NULL);
	nagi_remove_device(instance->index);
	while (instance->watcher_count)
		eventfd_ctx_put(instance->watchers[--instance->watcher_count]);
	kvfree(instance->image);
	kvfree(instance);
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

	run = nagi_run_start(instance, call->argument, call->why);
	if (IS_ERR(run))
		return PTR_ERR(run);
	instance->log_cleared_to = 0;
	/* An LWK that failed to boot stays, so that it can be examined. */
	set_run(instance, run);
	return run->cores[run->core_count - 1].started ? 0 : -EINVAL;
}

int nagi_instance_shut_down(struct nagi_admin_call *call)
{
	struct nagi_instance *instance = call->instance;
	struct nagi_run *run = instance->run;

	if (run) {
		nagi_run_stop(run);
		nagi_copy_reserved(&instance->last_log, run->log, sizeof(*run->log));
		set_run(instance, NULL);
		nagi_run_put(run);
	}
	while (instance->cpu_count)
		nagi_reserved_cpu(instance->cpus[--instance->cpu_count].cpu)->owner = NAGI_POOL;
	nagi_recover_memory(instance->index);
	return 0;
}

const struct nagi_log *nagi_instance_log(const struct nagi_instance *instance)
{
	return instance->run ? instance->run->log : &instance->last_log;
}

int nagi_instance_clear_log(struct nagi_admin_call *call)
{
	call->instance->log_cleared_to = READ_ONCE(nagi_instance_log(call->instance)->written);
	return 0;
}

int nagi_instance_watch(struct nagi_admin_call *call)
{
	struct eventfd_ctx *event = eventfd_ctx_fdget(call->argument);
	struct nagi_instance *instance = call->instance;

	if (IS_ERR(event))
		return PTR_ERR(event);
	mutex_lock(&instance->watchers_lock);
	/* Nothing tells us when a watcher has gone, so the oldest makes room. */
	if (instance->watcher_count == NAGI_MAX_WATCHERS) {
		eventfd_ctx_put(instance->watchers[0]);
		memmove(instance->watchers, instance->watchers + 1,
			--instance->watcher_count * sizeof(event));
	}
	instance->watchers[instance->watcher_count++] = event;
	mutex_unlock(&instance->watchers_lock);
	return 0;
}

void nagi_instance_notify(struct nagi_instance *instance)
{
	mutex_lock(&instance->watchers_lock);
	for (unsigned int i = 0; i < instance->watcher_count; i++)
		nagi_eventfd_signal(instance->watchers[i]);
	mutex_unlock(&instance->watchers_lock);
}

static int inject(struct nagi_admin_call *call, enum nagi_command command)
{
	const int core = nagi_instance_find_core(call->instance, call->argument, call->why);
	struct nagi_run *run = call->instance->run;

	if (core < 0)
		return core;
	if (READ_ONCE(run->status) != NAGI_STATUS_RUNNING)
		return nagi_refuse(call->why, -EINVAL, "instance %u is not running",
				   call->instance->index);
	return nagi_lwk_inject(run->lwk, core, command);
}

int nagi_instance_cause_panic(struct nagi_admin_call *call)
{
	return inject(call, NAGI_INJECT_PANIC);
}

int nagi_instance_cause_hang(struct nagi_admin_call *call)
{
	return inject(call, NAGI_INJECT_HANG);
}

// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/instance.h"

#include <linux/nospec.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/partition/blocks.h"
#include "linux-driver/partition/run.h"

/* To change the table takes this lock and nagi_admin_lock. Jobs take this one alone. */
static DEFINE_SPINLOCK(table_lock);
static struct nagi_instance *table[NAGI_MAX_INSTANCES];

struct nagi_instance *nagi_find_instance(s64 index)
{
	if (index < 0 || index >= NAGI_MAX_INSTANCES)
		return NULL;
	return table[array_index_nospec(index, NAGI_MAX_INSTANCES)];
}

struct nagi_instance *nagi_instance_on(const struct nagi_device *device)
{
	for (unsigned int index = 0; index < NAGI_MAX_INSTANCES; index++) {
		if (table[index] && table[index]->device == device)
			return table[index];
	}
	return NULL;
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

void nagi_set_instance(unsigned int index, struct nagi_instance *instance)
{
	spin_lock(&table_lock);
	table[index] = instance;
	spin_unlock(&table_lock);
}

void nagi_instance_set_run(struct nagi_instance *instance, struct nagi_run *run)
{
	spin_lock(&table_lock);
	instance->run = run;
	spin_unlock(&table_lock);
}

bool nagi_instance_set_closing(struct nagi_instance *instance, bool closing)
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

/* A card's cores are started and stopped together. */
static int check_room(const struct nagi_device *device, struct nagi_refusal *why)
{
	const struct nagi_instance *other = nagi_instance_on(device);

	if (device->card && other)
		return nagi_refuse(why, -EBUSY,
				   "a card can have one instance, and device %u has instance %u",
				   device->index, other->index);
	return nagi_check_present(device, why);
}

struct nagi_instance *nagi_instance_new(struct nagi_device *device, s64 wanted,
					struct nagi_refusal *why)
{
	const int index = check_room(device, why) ?: choose_index(wanted, why);
	struct nagi_instance *instance;

	if (index < 0)
		return ERR_PTR(index);
	instance = nagi_zalloc(sizeof(*instance));
	if (!instance)
		return ERR_PTR(-ENOMEM);
	instance->index = index;
	instance->device = device;
	snprintf(instance->name, sizeof(instance->name), "mcos%u", (u8)index);
	mutex_init(&instance->watchers_lock);
	return instance;
}

void nagi_instance_free(struct nagi_instance *instance)
{
	while (instance->watcher_count)
		eventfd_ctx_put(instance->watchers[--instance->watcher_count]);
	kvfree(instance->image);
	kvfree(instance);
}

const struct nagi_log *nagi_instance_log(const struct nagi_instance *instance)
{
	return instance->run ? instance->run->log : &instance->last_log;
}

int nagi_instance_add_watcher(struct nagi_instance *instance, int eventfd)
{
	struct eventfd_ctx *event = eventfd_ctx_fdget(eventfd);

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

int nagi_instance_find_core(const struct nagi_instance *instance, s64 cpu, struct nagi_refusal *why)
{
	for (unsigned int core = 0; core < instance->cpu_count; core++) {
		if (instance->cpus[core].cpu == cpu)
			return core;
	}
	return nagi_refuse(why, -EINVAL, "CPU %lld is not assigned to instance %u", cpu,
			   instance->index);
}

int nagi_instance_check_resources(const struct nagi_instance *instance, struct nagi_refusal *why)
{
	const int err = nagi_check_present(instance->device, why);
	unsigned long block = 0;

	if (err)
		return err;
	if (!instance->cpu_count)
		return nagi_refuse(why, -EINVAL, "instance %u has no CPUs assigned",
				   instance->index);
	if (!nagi_find_block(instance->device, instance->index, &block))
		return nagi_refuse(why, -EINVAL, "instance %u has no memory assigned",
				   instance->index);
	return 0;
}

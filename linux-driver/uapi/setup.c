// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/uapi/setup.h"

#include <linux/cpumask.h>

#include "linux-driver/partition/blocks.h"
#include "linux-driver/partition/image.h"
#include "linux-driver/partition/routes.h"

int nagi_instance_assign_cpus(struct nagi_admin_call *call)
{
	const unsigned int count = call->input_size / sizeof(u32);
	struct nagi_instance *instance = call->instance;
	const u32 *cpus = call->input;
	int err = nagi_move_cpus(call->device, cpus, count, NAGI_POOL, instance->index, call->why);

	if (err)
		return err;
	for (unsigned int i = 0; i < count; i++) {
		instance->cpus[instance->cpu_count++].cpu = cpus[i];
		__clear_bit(cpus[i], instance->named_routes);
	}
	nagi_choose_routes(instance);
	return 0;
}

int nagi_instance_unassign_cpus(struct nagi_admin_call *call)
{
	struct nagi_instance *instance = call->instance;
	unsigned int kept = 0;
	int err;

	err = nagi_move_cpus(call->device, call->input, call->input_size / sizeof(u32),
			     instance->index, NAGI_POOL, call->why);
	if (err)
		return err;
	for (unsigned int core = 0; core < instance->cpu_count; core++) {
		if (nagi_reserved_cpu(call->device, instance->cpus[core].cpu)->owner != NAGI_POOL)
			instance->cpus[kept++] = instance->cpus[core];
	}
	instance->cpu_count = kept;
	return 0;
}

int nagi_instance_assign_memory(struct nagi_admin_call *call)
{
	return nagi_move_memory(call->device, call->input, NAGI_POOL, call->instance->index,
				call->why);
}

int nagi_instance_unassign_memory(struct nagi_admin_call *call)
{
	return nagi_move_memory(call->device, call->input, call->instance->index, NAGI_POOL,
				call->why);
}

int nagi_instance_set_routes(struct nagi_admin_call *call)
{
	const struct nagi_route *routes = call->input, *end = call->input + call->input_size;
	struct nagi_instance *instance = call->instance;

	for (const struct nagi_route *route = routes; route < end; route++) {
		if (nagi_instance_find_core(instance, route->cpu, call->why) < 0)
			return -EINVAL;
		if (route->linux_cpu >= nr_cpu_ids || !cpu_online(route->linux_cpu))
			return nagi_refuse(call->why, -EINVAL,
					   "CPU %u cannot take interrupts: Linux has CPUs %*pbl",
					   route->linux_cpu, cpumask_pr_args(cpu_online_mask));
	}
	for (const struct nagi_route *route = routes; route < end; route++) {
		instance->cpus[nagi_instance_find_core(instance, route->cpu, call->why)] = *route;
		__set_bit(route->cpu, instance->named_routes);
	}
	return 0;
}

int nagi_instance_set_image(struct nagi_admin_call *call)
{
	struct nagi_instance *instance = call->instance;
	void *copy;
	int err;

	err = nagi_instance_check_resources(instance, call->why)
		      ?: nagi_check_image(call->input, call->input_size, call->why);
	if (err)
		return err;
	copy = nagi_zalloc(call->input_size);
	if (!copy)
		return -ENOMEM;
	kvfree(instance->image);
	instance->image = memcpy(copy, call->input, call->input_size);
	instance->image_size = call->input_size;
	return 0;
}

int nagi_instance_set_kargs(struct nagi_admin_call *call)
{
	memcpy_and_pad(call->instance->kargs, NAGI_KARGS_SIZE, call->input, call->input_size, 0);
	return 0;
}

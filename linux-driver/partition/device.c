// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/device.h"

#include <linux/suspend.h>

static struct nagi_cpu host_cpus[NAGI_MAX_CPUS];

struct nagi_device nagi_devices[NAGI_MAX_DEVICES] = { {
	.cpu_ops = &nagi_host_cpu_ops,
	.memory_ops = &nagi_host_memory_ops,
	.core_ops = &nagi_host_core_ops,
	.cpus = host_cpus,
	.blocks = XARRAY_INIT(nagi_devices[0].blocks, 0),
} };

int nagi_check_present(const struct nagi_device *device, struct nagi_refusal *why)
{
	if (device == nagi_host || device->card)
		return 0;
	return nagi_refuse(why, -ENODEV, "the card of device %u has been removed", device->index);
}

struct nagi_cpu *nagi_reserved_cpu(const struct nagi_device *device, unsigned int cpu)
{
	return cpu < NAGI_MAX_CPUS && test_bit(cpu, device->reserved) ? &device->cpus[cpu] : NULL;
}

bool nagi_any_cpu_reserved(void)
{
	for_each_device(device) {
		if (!bitmap_empty(device->reserved, NAGI_MAX_CPUS))
			return true;
	}
	return false;
}

static int check_distinct(const struct nagi_device *device, const u32 *cpus, unsigned int count,
			  struct nagi_refusal *why)
{
	DECLARE_BITMAP(seen, NAGI_MAX_CPUS) = {};

	for (unsigned int i = 0; i < count; i++) {
		const int err = nagi_check_present(device, why)
					?: device->cpu_ops->check(device, cpus[i], why);

		if (err)
			return err;
		if (cpus[i] >= NAGI_MAX_CPUS)
			return nagi_refuse(why, -EINVAL, "CPU %u is beyond the limit of %d CPUs",
					   cpus[i], NAGI_MAX_CPUS);
		if (__test_and_set_bit(cpus[i], seen))
			return nagi_refuse(why, -EINVAL, "CPU %u is listed twice", cpus[i]);
	}
	return 0;
}

static int check_owner(const struct nagi_device *device, const u32 *cpus, unsigned int count,
		       int owner, struct nagi_refusal *why)
{
	int err = check_distinct(device, cpus, count, why);

	for (unsigned int i = 0; !err && i < count; i++) {
		const struct nagi_cpu *record = nagi_reserved_cpu(device, cpus[i]);

		if (!record)
			err = nagi_refuse(why, -EINVAL, "CPU %u is not reserved", cpus[i]);
		else if (record->owner != owner && record->owner == NAGI_POOL)
			err = nagi_refuse(why, -EINVAL, "CPU %u is not assigned", cpus[i]);
		else if (record->owner != owner)
			err = nagi_refuse(why, -EINVAL, "CPU %u is assigned to instance %d",
					  cpus[i], record->owner);
	}
	return err;
}

int nagi_reserve_cpus(struct nagi_device *device, const u32 *cpus, unsigned int count,
		      u32 linux_options, struct nagi_refusal *why)
{
	int err = check_distinct(device, cpus, count, why);
	unsigned int sleep_flags;

	for (unsigned int i = 0; !err && i < count; i++) {
		if (nagi_reserved_cpu(device, cpus[i]))
			err = nagi_refuse(why, -EINVAL, "CPU %u is reserved already", cpus[i]);
	}
	if (err || !count)
		return err;

	/* Once a CPU is reserved, power.c keeps the machine awake. */
	sleep_flags = lock_system_sleep();
	err = device->cpu_ops->reserve(device, cpus, count, linux_options, why);
	unlock_system_sleep(sleep_flags);
	return err;
}

int nagi_release_cpus(struct nagi_device *device, const u32 *cpus, unsigned int count,
		      struct nagi_refusal *why)
{
	return check_owner(device, cpus, count, NAGI_POOL, why)
		       ?: device->cpu_ops->release(device, cpus, count, why);
}

int nagi_move_cpus(struct nagi_device *device, const u32 *cpus, unsigned int count, int from,
		   int to, struct nagi_refusal *why)
{
	const int err = check_owner(device, cpus, count, from, why);

	for (unsigned int i = 0; !err && i < count; i++)
		device->cpus[cpus[i]].owner = to;
	return err;
}

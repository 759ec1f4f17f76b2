// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/siblings.h"

#include <linux/cpu.h>

#include "linux-driver/partition/trust.h"

/* The CPUs of booted instances, and those of them whose cores must not be shared. */
static struct cpumask booted, guarded;
static int instance_of[NAGI_MAX_CPUS];

static bool are_siblings(unsigned int cpu, unsigned int other)
{
	return nagi_share_a_core(nagi_hardware_id(cpu), nagi_hardware_id(other));
}

static int check_siblings(unsigned int cpu, bool is_guarded, struct nagi_refusal *why)
{
	static const char cure[] = "Take whole cores, or boot with --trust-users";
	unsigned int other;

	for_each_online_cpu(other) {
		if (is_guarded && are_siblings(cpu, other))
			return nagi_refuse(
				why, -EINVAL,
				"CPU %u shares a core with Linux's CPU %u, so data could leak between users. %s",
				cpu, other, cure);
	}
	for_each_cpu(other, is_guarded ? &booted : &guarded) {
		if (are_siblings(cpu, other))
			return nagi_refuse(
				why, -EINVAL,
				"CPU %u shares a core with CPU %u of instance %d, so data could leak between users. %s",
				cpu, other, instance_of[other], cure);
	}
	return 0;
}

int nagi_claim_whole_cores(const struct nagi_instance *instance, struct nagi_refusal *why)
{
	const bool is_guarded = nagi_keeps_users_apart(instance);
	int err = 0;

	cpus_read_lock();
	for (unsigned int core = 0; !err && core < instance->cpu_count; core++)
		err = check_siblings(instance->cpus[core].cpu, is_guarded, why);
	for (unsigned int core = 0; !err && core < instance->cpu_count; core++) {
		instance_of[instance->cpus[core].cpu] = instance->index;
		cpumask_set_cpu(instance->cpus[core].cpu, &booted);
		if (is_guarded)
			cpumask_set_cpu(instance->cpus[core].cpu, &guarded);
	}
	cpus_read_unlock();
	return err;
}

void nagi_free_whole_cores(const struct nagi_instance *instance)
{
	for (unsigned int core = 0; core < instance->cpu_count; core++) {
		cpumask_clear_cpu(instance->cpus[core].cpu, &booted);
		cpumask_clear_cpu(instance->cpus[core].cpu, &guarded);
	}
}

int nagi_check_for_linux(unsigned int cpu, struct nagi_refusal *why)
{
	unsigned int other;

	for_each_cpu(other, &guarded) {
		if (are_siblings(cpu, other))
			return nagi_refuse(
				why, -EBUSY,
				"CPU %u stays offline while CPU %u, on the same core, runs an LWK",
				cpu, other);
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/cpus.h"

#include <linux/cpu.h>
#include <linux/sched/signal.h>

#include "linux-driver/machine/machine.h"
#include "linux-driver/partition/device.h"
#include "linux-driver/partition/siblings.h"

static DEFINE_PER_CPU(atomic_t, doorbells);
static int prepare_state, online_state;

bool nagi_hold_linux_cpu(unsigned int cpu)
{
	bool online;

	cpus_read_lock();
	online = cpu < nr_cpu_ids && cpu_online(cpu);
	if (online)
		atomic_inc(per_cpu_ptr(&doorbells, cpu));
	cpus_read_unlock();
	return online;
}

void nagi_drop_linux_cpu(unsigned int cpu)
{
	atomic_dec(per_cpu_ptr(&doorbells, cpu));
}

static int check_cpu(const struct nagi_device *host, u32 cpu, struct nagi_refusal *why)
{
	if (cpu < nr_cpu_ids && cpu_possible(cpu))
		return 0;
	return nagi_refuse(why, -EINVAL, "there is no CPU %u: Linux has CPUs %*pbl", cpu,
			   cpumask_pr_args(cpu_online_mask));
}

static int check_takeable(unsigned int cpu, struct nagi_refusal *why)
{
	if (!cpu_online(cpu))
		return nagi_refuse(why, -EINVAL, "CPU %u is not online: Linux has CPUs %*pbl", cpu,
				   cpumask_pr_args(cpu_online_mask));
	/* A reset of the boot processor would restart the firmware. */
	if (cpu == 0 || !cpu_is_hotpluggable(cpu))
		return nagi_refuse(why, -EINVAL, "Linux must keep CPU %u", cpu);
	if (cpu_to_node(cpu) >= NAGI_MAX_NODES)
		return nagi_refuse(why, -EINVAL,
				   "CPU %u is on node %d, beyond the limit of %d nodes", cpu,
				   cpu_to_node(cpu), NAGI_MAX_NODES);
	if (atomic_read(per_cpu_ptr(&doorbells, cpu)))
		return nagi_refuse(why, -EBUSY, "CPU %u takes the interrupts of a booted LWK", cpu);
	return 0;
}

/* If Linux will not start it, it is an ordinary offline CPU from then on. */
static int return_cpu(unsigned int cpu)
{
	int err;

	nagi_leave_parking(nagi_host->cpus[cpu].parking);
	clear_bit(cpu, nagi_host->reserved);
	set_cpu_present(cpu, true);
	err = add_cpu(cpu);
	nagi_free_parking(nagi_host->cpus[cpu].parking, err >= 0);
	if (err < 0)
		pr_err("CPU %u is given back, but did not come online: error %d\n", cpu, err);
	return min(err, 0);
}

static int take_cpu(unsigned int cpu, u32 linux_options)
{
	struct nagi_parking *parking = nagi_prepare_parking(cpu);
	int err;

	if (IS_ERR(parking))
		return PTR_ERR(parking);
	nagi_host->cpus[cpu] = (struct nagi_cpu){ NAGI_POOL, cpu_to_node(cpu), linux_options,
						  nagi_hardware_id(cpu), parking };
	set_bit(cpu, nagi_host->reserved);
	err = nagi_allocation_fails() ? -ENOMEM : remove_cpu(cpu);
	if (err) {
		clear_bit(cpu, nagi_host->reserved);
		set_cpu_present(cpu, true);
		nagi_free_parking(parking, true);
		/* A positive result means that someone else took it offline meanwhile. */
		return err > 0 ? -EBUSY : err;
	}
	err = nagi_enter_parking(parking);
	if (err)
		return_cpu(cpu);
	return err;
}

static void explain_failure(unsigned int cpu, int err, struct nagi_refusal *why)
{
	if (err == -ENOSPC)
		nagi_refuse(
			why, err,
			"Linux cannot give up CPU %u: its other CPUs have too few interrupt vectors for the devices. Leave it more CPUs",
			cpu);
	else if (err == -ETIMEDOUT)
		nagi_refuse(why, err, "CPU %u did not start again after a reset", cpu);
	else if (err != -EINTR)
		nagi_refuse(why, err, "Linux would not give up CPU %u (%pe)", cpu, ERR_PTR(err));
}

static int reserve(struct nagi_device *host, const u32 *cpus, unsigned int count, u32 linux_options,
		   struct nagi_refusal *why)
{
	unsigned int taken;
	int err = 0;

	for (unsigned int i = 0; !err && i < count; i++)
		err = check_takeable(cpus[i], why);
	if (err)
		return err;
	for (taken = 0; taken < count; taken++) {
		err = fatal_signal_pending(current) ? -EINTR : take_cpu(cpus[taken], linux_options);
		if (err)
			break;
	}
	if (err) {
		explain_failure(cpus[taken], err, why);
		while (taken--)
			return_cpu(cpus[taken]);
	}
	return err;
}

static int release(struct nagi_device *host, const u32 *cpus, unsigned int count,
		   struct nagi_refusal *why)
{
	int err = 0;

	for (unsigned int i = 0; !err && i < count; i++)
		err = nagi_check_for_linux(cpus[i], why);
	if (err)
		return err;
	for (unsigned int i = 0; i < count; i++) {
		int result = return_cpu(cpus[i]);

		if (result)
			err = nagi_refuse(why, result,
					  "CPU %u is given back, but did not come online (%pe)",
					  cpus[i], ERR_PTR(result));
	}
	return err;
}

const struct nagi_cpu_ops nagi_host_cpu_ops = {
	.check = check_cpu,
	.reserve = reserve,
	.release = release,
};

static int veto_online(unsigned int cpu)
{
	struct nagi_refusal why;

	if (nagi_reserved_cpu(nagi_host, cpu))
		nagi_refuse(&why, -EBUSY, "CPU %u is reserved, and stays offline", cpu);
	else if (!nagi_check_for_linux(cpu, &why))
		return 0;
	pr_notice("%s\n", why.text);
	return -EBUSY;
}

/* Linux's broadcasts reach offline CPUs too. It stops using them while a CPU is absent. */
static int hide_from_broadcasts(unsigned int cpu)
{
	if (nagi_reserved_cpu(nagi_host, cpu))
		set_cpu_present(cpu, false);
	return 0;
}

static int veto_offline(unsigned int cpu)
{
	if (!atomic_read(per_cpu_ptr(&doorbells, cpu)))
		return 0;
	pr_notice("CPU %u takes the interrupts of a booted LWK, and stays online\n", cpu);
	return -EBUSY;
}

int nagi_cpus_init(void)
{
	prepare_state = cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "nagi:prepare", veto_online,
						  hide_from_broadcasts);
	if (prepare_state < 0)
		return prepare_state;
	online_state =
		cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "nagi:online", NULL, veto_offline);
	if (online_state < 0) {
		cpuhp_remove_state_nocalls(prepare_state);
		return online_state;
	}
	return 0;
}

void nagi_cpus_exit(void)
{
	cpuhp_remove_state_nocalls(online_state);
	cpuhp_remove_state_nocalls(prepare_state);
}

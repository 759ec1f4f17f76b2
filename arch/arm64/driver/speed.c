// SPDX-License-Identifier: GPL-2.0
#include "arch/arm64/driver/speed.h"

#include <linux/cpufreq.h>

#include <acpi/cppc_acpi.h>

/* Without the nominal rate, the top of the policy's range stands for the nominal performance. */
static u32 most_allowed(const struct cpufreq_policy *policy, const struct cppc_perf_caps *range)
{
	const u32 nominal_khz =
		range->nominal_freq ? range->nominal_freq * 1000 : policy->cpuinfo.max_freq;

	return clamp_t(u64,
		       DIV_ROUND_CLOSEST_ULL((u64)range->nominal_perf * policy->max, nominal_khz),
		       range->lowest_perf, range->highest_perf);
}

int nagi_read_speed(unsigned int cpu, struct nagi_speed *speed)
{
	const char *driver = cpufreq_get_current_driver();
	struct cpufreq_policy *policy;
	struct cppc_perf_caps range;
	int err;

	policy = driver && !strcmp(driver, "cppc_cpufreq") ? cpufreq_cpu_get(cpu) : NULL;
	if (!policy)
		return 0;
	err = cppc_get_perf_caps(cpu, &range);
	if (!err)
		speed->performance = most_allowed(policy, &range);
	cpufreq_cpu_put(policy);
	return err;
}

/* The driver repeats its own request when the CPU comes online. */
int nagi_ask_for_speed(unsigned int cpu, const struct nagi_speed *speed)
{
	struct cppc_perf_ctrls request = { .desired_perf = speed->performance };

	return speed->performance ? cppc_set_perf(cpu, &request) : 0;
}

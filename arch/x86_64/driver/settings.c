// SPDX-License-Identifier: GPL-2.0
#include "arch/x86_64/driver/settings.h"

#include <linux/cpu.h>
#include <linux/cpufreq.h>
#include <linux/workqueue.h>

#include <acpi/cppc_acpi.h>
#include <asm/mce.h>

#include "arch/x86_64/driver/errors.h"
#include "linux-driver/base/compat.h"

static bool read_msr(u32 msr, u64 *value)
{
	return !rdmsrq_safe(msr, value);
}

/* In a kernel thread, so that no task's own choice of mitigations is taken for the machine's. */
static long read_registers(void *into)
{
	const struct nagi_processor_traits traits = {
		.hwp = boot_cpu_has(X86_FEATURE_HWP),
		.speedstep = boot_cpu_has(X86_FEATURE_EST),
		.cppc = boot_cpu_has(X86_FEATURE_CPPC),
		.pstates = boot_cpu_has(X86_FEATURE_HW_PSTATE),
		.boost = boot_cpu_has(X86_FEATURE_CPB),
		.user_wait = boot_cpu_has(X86_FEATURE_WAITPKG),
		.bus_lock_trap = boot_cpu_has(X86_FEATURE_BUS_LOCK_DETECT),
		.speculation_control = boot_cpu_has(X86_FEATURE_MSR_SPEC_CTRL),
		.always_on_ibrs = !boot_cpu_has(X86_FEATURE_KERNEL_IBRS),
		.read = read_msr,
	};
	struct nagi_cpu_settings *settings = into;

	nagi_plan_settings(&settings->registers, &traits);
	if (nagi_error_traits() & NAGI_ERRORS_ENABLED)
		settings->error_banks = __rdmsr(MSR_IA32_MCG_CAP) & MCG_BANKCNT_MASK;
	return 0;
}

/* On Zen 2 and most of Zen 3, amd-pstate has no register, and writes to the firmware's mailbox. */
static int read_firmware_request(unsigned int cpu, struct nagi_cpu_settings *settings)
{
	const char *driver = cpufreq_get_current_driver();
	struct cppc_perf_caps range;
	struct cpufreq_policy *policy;
	int err;

	if (!driver || !str_has_prefix(driver, "amd-pstate") || boot_cpu_has(X86_FEATURE_CPPC))
		return 0;
	policy = cpufreq_cpu_get(cpu);
	if (!policy)
		return 0;
	err = cppc_get_perf_caps(cpu, &range);
	if (!err) {
		settings->highest_performance = nagi_performance_limit(
			policy->max, policy->cpuinfo.max_freq, range.nominal_freq * 1000,
			range.nominal_perf, range.highest_perf);
		settings->lowest_performance =
			min(range.nominal_perf, settings->highest_performance);
		/* Zero leaves the choice to the processor, as the driver's active mode does. */
		settings->wanted_performance =
			strstr(driver, "epp") ? 0 : settings->highest_performance;
	}
	cpufreq_cpu_put(policy);
	return err;
}

int nagi_read_settings(unsigned int cpu, struct nagi_cpu_settings *settings)
{
	int err;

	cpus_read_lock();
	err = cpu_online(cpu) ? work_on_cpu(cpu, read_registers, settings) : -EBUSY;
	cpus_read_unlock();
	return err ?: read_firmware_request(cpu, settings);
}

/* The driver repeats its own request when the CPU comes online. */
int nagi_ask_firmware_for_speed(unsigned int cpu, const struct nagi_cpu_settings *settings)
{
	struct cppc_perf_ctrls request = { .min_perf = settings->lowest_performance,
					   .max_perf = settings->highest_performance,
					   .desired_perf = settings->wanted_performance };

	if (!settings->highest_performance)
		return 0;
#if NAGI_HAVE_CPPC_SET_EPP_PERF
	/* A preference of zero is for performance. */
	if (!settings->wanted_performance)
		return cppc_set_perf(cpu, &request) ?: cppc_set_epp_perf(cpu, &request, true);
#endif
	return cppc_set_perf(cpu, &request);
}

void nagi_add_flushes(struct nagi_settings *settings)
{
	if (boot_cpu_has(X86_FEATURE_IBPB))
		nagi_add_setting(settings, MSR_IA32_PRED_CMD, ~0ULL, PRED_CMD_IBPB);
	if (boot_cpu_has(X86_FEATURE_FLUSH_L1D))
		nagi_add_setting(settings, MSR_IA32_FLUSH_CMD, ~0ULL, L1D_FLUSH);
}

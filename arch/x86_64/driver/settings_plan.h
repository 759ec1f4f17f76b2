/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The registers that Linux changes as a CPU goes offline, and that a job would feel. They are read
 * while the CPU is online under the performance governor, and the LWK gets those values. So Linux's
 * own driver has worked out what the administrator's limits allow. The host's tests run this too.
 */
#ifndef NAGI_X86_SETTINGS_PLAN_H
#define NAGI_X86_SETTINGS_PLAN_H

#include <linux/types.h>

#define NAGI_MAX_SETTINGS 12

/* A core gives the register's bits under @mask those of @value, and notes what it @found. */
struct nagi_setting {
	__u64 msr;
	__u64 mask;
	__u64 value;
	__u64 found;
};

struct nagi_settings {
	__u64 count;
	struct nagi_setting list[NAGI_MAX_SETTINGS];
};

struct nagi_processor_traits {
	bool hwp, speedstep;	   /* Intel's. */
	bool cppc, pstates, boost; /* AMD's. */
	bool user_wait, bus_lock_trap, speculation_control, always_on_ibrs;
	bool (*read)(__u32 msr, __u64 *value);
};

static inline void nagi_add_setting(struct nagi_settings *settings, __u32 msr, __u64 mask,
				    __u64 value)
{
	const struct nagi_setting setting = { msr, mask, value & mask, 0 };

	settings->list[settings->count++] = setting;
}

static inline void nagi_keep_bits(struct nagi_settings *settings,
				  const struct nagi_processor_traits *traits, __u32 msr, __u64 mask)
{
	__u64 value;

	if (traits->read(msr, &value))
		nagi_add_setting(settings, msr, mask, value);
}

static inline bool nagi_is_switched_on(const struct nagi_processor_traits *traits, __u32 msr)
{
	__u64 value;

	return traits->read(msr, &value) && (value & 1);
}

static inline void nagi_plan_frequency(struct nagi_settings *settings,
				       const struct nagi_processor_traits *traits)
{
	const __u32 perf_ctl = 0x199, misc_enable = 0x1a0, pm_enable = 0x770, hwp_request = 0x774;
	const __u32 hwcr = 0xc0010015, pstate_control = 0xc0010062;
	const __u32 cppc_enable = 0xc00102b1, cppc_request = 0xc00102b3;

	if (traits->hwp && nagi_is_switched_on(traits, pm_enable)) {
		nagi_keep_bits(settings, traits, hwp_request, ~0ULL);
	} else if (traits->speedstep) {
		/* Each has a bit that forbids turbo. */
		nagi_keep_bits(settings, traits, misc_enable, 1ULL << 38);
		nagi_keep_bits(settings, traits, perf_ctl, 1ULL << 32 | 0xffff);
	}
	if (traits->boost)
		nagi_keep_bits(settings, traits, hwcr, 1 << 25);
	if (traits->cppc && nagi_is_switched_on(traits, cppc_enable))
		nagi_keep_bits(settings, traits, cppc_request, 0xffffffff);
	else if (traits->pstates)
		nagi_keep_bits(settings, traits, pstate_control, 7);
}

static inline void nagi_plan_settings(struct nagi_settings *settings,
				      const struct nagi_processor_traits *traits)
{
	const __u32 spec_ctrl = 0x48, umwait_control = 0xe1, debug_control = 0x1d9;
	const __u64 ibrs = 1;
	__u64 value;

	settings->count = 0;
	nagi_plan_frequency(settings, traits);
	if (traits->user_wait)
		nagi_keep_bits(settings, traits, umwait_control, 0xffffffff);
	if (traits->bus_lock_trap)
		nagi_keep_bits(settings, traits, debug_control, 1 << 2);
	/* Linux has the older IBRS on in the kernel alone. It would slow every branch of a job. */
	if (traits->speculation_control && traits->read(spec_ctrl, &value))
		nagi_add_setting(settings, spec_ctrl, ~0ULL,
				 traits->always_on_ibrs ? value : value & ~ibrs);
}

/* The step of ACPI's abstract scale that a limit in kHz allows. The scale is linear in frequency.
 */
static inline __u32 nagi_performance_limit(__u32 limit_khz, __u32 top_khz, __u32 nominal_khz,
					   __u32 nominal_step, __u32 top_step)
{
	__u64 step = (__u64)top_step * limit_khz / top_khz;

	/* With boost off, Linux takes the nominal frequency for the top. */
	if (top_khz <= nominal_khz)
		step = (__u64)nominal_step * limit_khz / top_khz;
	return step < top_step ? step : top_step;
}

/* MWAIT's hint, from CPUID's count of sub-states: four bits for each state from C0 on. */
static inline __u32 nagi_deepest_sleep(__u32 counts)
{
	for (__u32 state = 7; state > 0; state--) {
		const __u32 count = counts >> 4 * state & 0xf;

		if (count)
			return (state - 1) << 4 | (count - 1);
	}
	return 0;
}

/* Makes the settings that undo @applied. */
static inline void nagi_plan_undoing(struct nagi_settings *settings,
				     const struct nagi_settings *applied)
{
	settings->count = 0;
	for (__u64 index = applied->count; index-- > 0;) {
		const struct nagi_setting *setting = &applied->list[index];

		nagi_add_setting(settings, setting->msr, setting->mask, setting->found);
	}
}

#endif

// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/machine/counters.h"

#include <linux/perf/arm_pmu.h>

#include "arch/arm64/counter_bits.h"
#include "arch/arm64/registers.h"
#include "linux-driver/base/compat.h"

#if NAGI_HAVE_ARM_PMUV3_HEADER
#include <linux/perf/arm_pmuv3.h>
#endif

/* Older kernels number the cycle counter first. */
#ifndef ARMV8_PMU_CYCLE_IDX
#define ARMV8_PMU_CYCLE_IDX 0
#endif

#define CHAIN_EVENT 0x1e

#define NOT_AT_EL1 BIT_ULL(31)
#define NOT_AT_EL0 BIT_ULL(30)
#define FILTERS GENMASK_ULL(31, 20)

static bool has_long_counters(void)
{
	return nagi_counter_version(read_sysreg(id_aa64dfr0_el1)) >= NAGI_VERSION_OF_LONG_COUNTERS;
}

/* Each kind of core has a unit, whose codes may mean something else on another kind. */
static bool suits_core(const struct perf_event *event, unsigned int core)
{
	const char *name = event->pmu->name ?: "";

	return (str_has_prefix(name, "armv8_") || str_has_prefix(name, "armv9_")) &&
	       cpumask_test_cpu(core, &to_arm_pmu(event->pmu)->supported_cpus);
}

static u32 free_counters(const struct nagi_meter *plan)
{
	u32 free = BIT(NAGI_CYCLE_COUNTER) | (BIT(nagi_event_counters(read_sysreg(pmcr_el0))) - 1);

	for (unsigned int index = 0; index < plan->counter_count; index++) {
		const struct nagi_counter *counter = &plan->counters[index];

		free &= ~BIT(counter->index);
		if (counter->extra_register)
			free &= ~BIT(counter->extra_register);
	}
	return free;
}

/*
 * The cycle counter may be the only long one, so it goes to the event that has it on Linux. Any
 * other takes any event. A pair starts at an even one. Pairs go from the bottom and single ones
 * from the top, which leaves no gap.
 */
static bool choose_counter(struct nagi_counter *counter, u32 free, bool wants_cycle_counter,
			   bool wants_pair)
{
	const u32 general = free & ~BIT(NAGI_CYCLE_COUNTER);
	const u32 pairs = general & general >> 1 & 0x55555555;

	if (wants_cycle_counter && general != free) {
		counter->index = NAGI_CYCLE_COUNTER;
	} else if (wants_pair && pairs) {
		counter->index = __ffs(pairs);
		counter->extra_register = counter->index + 1;
		counter->extra = CHAIN_EVENT;
	} else if (general) {
		counter->index = __fls(general);
	} else {
		return false;
	}
	return true;
}

/* Linux's filter is for its own exception level. The LWK is always at EL1. */
bool nagi_describe_counter(const struct perf_event *event, unsigned int core,
			   struct nagi_meter *plan)
{
	const u64 asks_to_read = BIT(1); /* A program cannot read a pair. */
	struct nagi_counter *counter = &plan->counters[plan->counter_count];

	if (!suits_core(event, core))
		return false;
	*counter = (struct nagi_counter){ .select = (event->hw.config_base & ~FILTERS) |
						    (event->attr.exclude_kernel ? NOT_AT_EL1 : 0) |
						    (event->attr.exclude_user ? NOT_AT_EL0 : 0) };
	return choose_counter(counter, free_counters(plan), event->hw.idx == ARMV8_PMU_CYCLE_IDX,
			      event->hw.flags & ARMPMU_EVT_64BIT && !has_long_counters() &&
				      !(event->attr.config1 & asks_to_read));
}

unsigned int nagi_counter_width(const struct nagi_counter *counter)
{
	const bool is_long =
		counter && (counter->index == NAGI_CYCLE_COUNTER || counter->extra_register);

	return is_long || has_long_counters() ? 64 : 32;
}

void nagi_registers_for_sample(struct pt_regs *to, const void *registers)
{
	*to = (struct pt_regs){ .syscallno = NO_SYSCALL };
	memcpy(&to->user_regs, registers, sizeof(to->user_regs));
	to->pstate &= NAGI_FLAGS_OF_A_PROGRAM;
}

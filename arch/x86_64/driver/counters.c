// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/machine/counters.h"

#include "arch/x86_64/registers.h"
#include "linux-driver/base/compat.h"

#define INTEL_GENERAL_COUNTERS 8
#define INTEL_FIXED_COUNTERS 4
#define INTEL_COUNTER_LEAF 0xa
#define AMD_COUNTER_WIDTH 48

static bool is_intel(void)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_INTEL;
}

static bool is_amd(void)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_AMD ||
	       boot_cpu_data.x86_vendor == X86_VENDOR_HYGON;
}

/* Linux uses the aliases of Intel's counters wherever they take a value of the full width. */
static bool is_plain_intel_counter(const struct hw_perf_event *place)
{
	if (place->idx >= INTEL_PMC_IDX_FIXED)
		return place->idx < INTEL_PMC_IDX_FIXED + INTEL_FIXED_COUNTERS;
	return place->idx < INTEL_GENERAL_COUNTERS &&
	       place->event_base != MSR_ARCH_PERFMON_PERFCTR0 + place->idx;
}

/* The units of a hybrid processor have other names, and a code of one may not suit the LWK's core.
 */
bool nagi_describe_counter(const struct perf_event *event, unsigned int core,
			   struct nagi_meter *plan)
{
	struct nagi_counter *counter = &plan->counters[plan->counter_count];
	const struct hw_perf_event *place = &event->hw;
	const u64 not_for_lwk = is_intel() ? ICL_EVENTSEL_ADAPTIVE
					   : AMD64_EVENTSEL_HOSTONLY | AMD64_EVENTSEL_GUESTONLY;

	if (strcmp(event->pmu->name ?: "", "cpu") || place->idx < 0 ||
	    !(is_intel() ? is_plain_intel_counter(place) : is_amd()))
		return false;
	*counter = (struct nagi_counter){ .index = place->event_base_rdpmc,
					  .extra_register = place->extra_reg.reg,
					  .select = place->config & ~not_for_lwk,
					  .extra = place->extra_reg.config };
	return true;
}

/* A hypervisor is slow to answer CPUID. */
unsigned int nagi_counter_width(const struct nagi_counter *counter)
{
	static unsigned int width;

	if (!READ_ONCE(width))
		WRITE_ONCE(width, is_intel() ? cpuid_eax(INTEL_COUNTER_LEAF) >> 16 & 0xff
					     : AMD_COUNTER_WIDTH);
	return READ_ONCE(width);
}

void nagi_registers_for_sample(struct pt_regs *to, const void *registers)
{
	const struct nagi_registers *from = registers;

	*to = (struct pt_regs){ .orig_ax = -1,
				.ip = from->rip,
				.cs = __USER_CS,
				.flags = from->rflags & ~PERF_EFLAGS_EXACT,
				.sp = from->rsp,
				.ss = __USER_DS };
	memcpy(to, from, offsetof(struct pt_regs, orig_ax));
}

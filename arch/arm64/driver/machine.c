// SPDX-License-Identifier: GPL-2.0
/* Whether the LWK can run on this machine. */
#include "linux-driver/machine/machine.h"

#include <linux/acpi.h>
#include <linux/cc_platform.h>
#include <linux/cpu.h>

#include <asm/arch_timer.h>
#include <asm/cpufeature.h>
#include <asm/cputype.h>

#include "arch/arm64/driver/doorbell.h"
#include "arch/arm64/driver/firmware.h"
#include "arch/arm64/driver/gic.h"
#include "arch/arm64/driver/parking.h"
#include "arch/arm64/driver/psci.h"
#include "linux-driver/base/events.h"

#define DIRECT_MAP_SIZE BIT_ULL(47)

/* Linux works around these in its own vectors, switches of address space, or traps. The LWK does
 * not. */
static const unsigned int grave_errata[] = {
	ARM64_WORKAROUND_1508412,	    ARM64_WORKAROUND_CAVIUM_23154,
	ARM64_WORKAROUND_CAVIUM_27456,	    ARM64_WORKAROUND_CLEAN_CACHE,
	ARM64_WORKAROUND_QCOM_FALKOR_E1003,
};

const struct nagi_firmware *nagi_firmware(void)
{
	return acpi_disabled ? &nagi_device_tree : &nagi_acpi;
}

static bool has_grave_erratum(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(grave_errata); i++) {
		if (cpus_have_cap(grave_errata[i]))
			return true;
	}
	return false;
}

static bool has_unsteady_counter(void)
{
	bool is_unsteady;

	preempt_disable();
	is_unsteady = has_erratum_handler(read_cntvct_el0);
	preempt_enable();
	return is_unsteady;
}

static bool has_memory_out_of_reach(void)
{
	int node;

	for_each_node_state(node, N_MEMORY) {
		if (PFN_PHYS(node_end_pfn(node)) > DIRECT_MAP_SIZE)
			return true;
	}
	return false;
}

static const char *obstacle(void)
{
	struct nagi_gic_region region;

	if (!nagi_find_psci())
		return "its firmware lacks PSCI 0.2";
	if (!nagi_firmware()->gic_region(0, 0, &region))
		return "its interrupt controller is no GICv3 or GICv4";
	if (!nagi_is_ppi(nagi_firmware()->timer_interrupt()))
		return "its firmware names no PPI for the virtual timer";
	if (!nagi_has_event(NAGI_IPI_EVENT))
		return "Linux lacks the tracepoint " NAGI_IPI_EVENT;
	if (has_grave_erratum() || has_unsteady_counter())
		return "its processor has an erratum that only Linux works around";
	if (has_memory_out_of_reach())
		return "it has memory at addresses above 128 TiB";
	if (cc_platform_has(CC_ATTR_MEM_ENCRYPT))
		return "Linux encrypts its memory";
	return NULL;
}

int nagi_machine_init(void)
{
	const char *reason = obstacle();
	int err;

	if (reason) {
		pr_err("the LWK cannot run on this machine: %s\n", reason);
		return -ENODEV;
	}
	err = nagi_doorbells_init();
	if (!err)
		nagi_parking_init();
	return err;
}

void nagi_machine_exit(void)
{
	nagi_parking_exit();
	nagi_doorbells_exit();
}

/* Linux guards every arm64 processor against the first variant of Spectre. */
bool nagi_speculation_leaks(void)
{
	return !cpu_mitigations_off();
}

u64 nagi_hardware_id(unsigned int cpu)
{
	return nagi_firmware()->hardware_id(cpu);
}

/* With this bit, the lowest field numbers the threads of a core. */
bool nagi_share_a_core(u64 hardware_id, u64 other_id)
{
	const unsigned int thread_bits =
		read_cpuid_mpidr() & MPIDR_MT_BITMASK ? MPIDR_LEVEL_BITS : 0;

	return hardware_id >> thread_bits == other_id >> thread_bits;
}

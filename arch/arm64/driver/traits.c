// SPDX-License-Identifier: GPL-2.0
/* What the LWK must know about the processor, and what Linux has concluded from its errata. */
#include "arch/arm64/driver/traits.h"

#include <linux/cpu.h>

#include <asm/cpufeature.h>
#include <asm/hwcap.h>

#include "arch/arm64/driver/firmware.h"
#include "arch/arm64/driver/gic.h"
#include "arch/arm64/driver/parking.h"
#include "arch/arm64/driver/psci.h"
#include "linux-driver/machine/machine.h"
#include "linux-driver/machine/processor.h"

#define TCR_HARDWARE_DIRTY BIT(40)
#define CTR_NEEDS_NO_INVALIDATION BIT(29)
#define CTR_INSTRUCTION_LINE GENMASK(3, 0)

/* Of any CPU that has been reserved. */
static bool traps_ctr, lacks_hardware_dirty;

/* The answer is for the calling CPU. Zero means that it needs the call. */
static bool needs_firmware_call(u32 function)
{
	struct arm_smccc_res answer;

	arm_smccc_1_1_invoke(ARM_SMCCC_ARCH_FEATURES_FUNC_ID, function, &answer);
	return (u32)answer.a0 == 0;
}

static void read_on_cpu(void *into)
{
	struct nagi_core_traits *traits = into;

	traps_ctr |= !(read_sysreg(sctlr_el1) & SCTLR_EL1_UCT);
	lacks_hardware_dirty |= !(read_sysreg(tcr_el1) & TCR_HARDWARE_DIRTY);
	if (needs_firmware_call(ARM_SMCCC_ARCH_WORKAROUND_3))
		traits->branch_flush = ARM_SMCCC_ARCH_WORKAROUND_3;
	else if (needs_firmware_call(ARM_SMCCC_ARCH_WORKAROUND_1))
		traits->branch_flush = ARM_SMCCC_ARCH_WORKAROUND_1;
}

int nagi_read_traits(unsigned int cpu, struct nagi_core_traits *traits)
{
	const u32 interrupt = nagi_firmware()->counter_interrupt(cpu);

	traits->counter_interrupt = nagi_is_ppi(interrupt) ? interrupt : 0;
	return smp_call_function_single(cpu, read_on_cpu, traits, true) ? -EBUSY : 0;
}

void nagi_describe_core(struct nagi_core_record *core, const struct nagi_parking *parking,
			u32 linux_options)
{
	core->machine = parking->traits;
}

/* Linux numbers the bits of all its words in one row. */
static u64 hwcap_word(unsigned int first)
{
	const unsigned int width = KERNEL_HWCAP_DCPODP - KERNEL_HWCAP_FP;
	u64 word = 0;

	for (unsigned int bit = 0; bit < width && first + bit < MAX_CPU_FEATURES; bit++)
		word |= (u64)cpu_have_feature(first + bit) << bit;
	return word;
}

/*
 * With this erratum of Neoverse N1, new code needs an invalidation after all, which the firmware
 * traps. One for each page is enough.
 */
static u64 ctr_for_programs(u64 ctr)
{
	if (!cpus_have_cap(ARM64_WORKAROUND_1542419))
		return ctr;
	return (ctr & ~(CTR_NEEDS_NO_INVALIDATION | CTR_INSTRUCTION_LINE)) | ilog2(PAGE_SIZE / 4);
}

static struct nagi_id_registers read_id_registers(void)
{
	return (struct nagi_id_registers){
		.pfr0 = read_sanitised_ftr_reg(SYS_ID_AA64PFR0_EL1),
		.pfr1 = read_sanitised_ftr_reg(SYS_ID_AA64PFR1_EL1),
		.zfr0 = read_sanitised_ftr_reg(SYS_ID_AA64ZFR0_EL1),
		.isar0 = read_sanitised_ftr_reg(SYS_ID_AA64ISAR0_EL1),
		.isar1 = read_sanitised_ftr_reg(SYS_ID_AA64ISAR1_EL1),
		.isar2 = read_sanitised_ftr_reg(SYS_ID_AA64ISAR2_EL1),
		.mmfr0 = read_sanitised_ftr_reg(SYS_ID_AA64MMFR0_EL1),
		.mmfr1 = read_sanitised_ftr_reg(SYS_ID_AA64MMFR1_EL1),
		.mmfr2 = read_sanitised_ftr_reg(SYS_ID_AA64MMFR2_EL1),
		.dfr0 = read_sanitised_ftr_reg(SYS_ID_AA64DFR0_EL1),
		.dczid = read_sanitised_ftr_reg(SYS_DCZID_EL0),
		.ctr = read_sanitised_ftr_reg(SYS_CTR_EL0),
	};
}

void nagi_describe_machine(struct nagi_boot *boot)
{
	struct nagi_machine_traits *traits = &boot->machine;

	boot->cycles_khz = nagi_cycles_khz();
	traits->hwcap = hwcap_word(KERNEL_HWCAP_FP);
	traits->hwcap2 = hwcap_word(KERNEL_HWCAP_DCPODP);
	traits->id = read_id_registers();
	traits->program_ctr = ctr_for_programs(traits->id.ctr);
#ifdef COMPAT_HWCAP_ASIMDDP
	traits->shows_isar6 = true;
#endif
	traits->traps_ctr = traps_ctr;
	traits->hardware_dirty = !lacks_hardware_dirty;
	traits->psci_by_hvc = nagi_psci_is_by_hvc();
	traits->timer_interrupt = nagi_firmware()->timer_interrupt();
}

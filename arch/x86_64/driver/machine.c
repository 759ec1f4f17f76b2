// SPDX-License-Identifier: GPL-2.0
/* Whether the LWK can run on this machine, and what it must know about it. */
#include "linux-driver/machine/machine.h"

#include <linux/cc_platform.h>
#include <linux/cpu.h>

#include <asm/apic.h>
#include <asm/fpu/xcr.h>
#include <asm/tsc.h>

#include "arch/x86_64/driver/doorbell.h"
#include "arch/x86_64/driver/errors.h"
#include "arch/x86_64/driver/parking.h"
#include "arch/x86_64/driver/restart.h"

static const char *obstacle(void)
{
	if (!boot_cpu_has(X86_FEATURE_APIC) || boot_cpu_has(X86_FEATURE_XENPV))
		return "it gives no access to the APIC";
	if (!boot_cpu_has(X86_FEATURE_XSAVE) || !boot_cpu_has(X86_FEATURE_NX))
		return "XSAVE or NX is missing";
	if (!tsc_khz)
		return "the rate of its cycle counter is not known";
	if (cc_platform_has(CC_ATTR_MEM_ENCRYPT))
		return "Linux encrypts its memory";
	if (!nagi_find_low_page())
		return "there is no RAM below 64 KiB in which to start a CPU";
	return NULL;
}

int nagi_machine_init(void)
{
	int err;

	if (obstacle()) {
		pr_err("the LWK cannot run on this machine: %s\n", obstacle());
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

/* Linux gives these flags to every processor that speculates, whatever else it has. */
bool nagi_speculation_leaks(void)
{
	return !cpu_mitigations_off() &&
	       (boot_cpu_has_bug(X86_BUG_SPECTRE_V1) || boot_cpu_has_bug(X86_BUG_SPECTRE_V2));
}

void nagi_describe_machine(struct nagi_boot *boot)
{
	boot->cycles_khz = tsc_khz;
	boot->machine.apic_base = x2apic_mode ? 0 : __rdmsr(MSR_IA32_APICBASE) & PAGE_MASK;
	boot->machine.pat = __rdmsr(MSR_IA32_CR_PAT);
	boot->machine.tagged_tlb = boot_cpu_has(X86_FEATURE_PCID);
	boot->machine.counts_frequency = boot_cpu_has(X86_FEATURE_APERFMPERF);
	boot->machine.traps_split_locks = boot_cpu_has(X86_FEATURE_SPLIT_LOCK_DETECT);
	boot->machine.error_traits = nagi_error_traits();
	boot->machine.xsave_features = xgetbv(XCR_XFEATURE_ENABLED_MASK);
}

void nagi_describe_core(struct nagi_core_record *core, const struct nagi_parking *parking,
			u32 linux_options)
{
	core->machine.bus_locks_are_fatal = !!(linux_options & NAGI_BUS_LOCKS_ARE_FATAL);
}

/* Page attributes and saved registers pass between the two kernels, so Linux's choices hold. */
void nagi_fit_to_card(struct nagi_machine_traits *facts, const struct nagi_machine_traits *card)
{
	facts->xsave_features &= card->xsave_features;
	facts->tagged_tlb = facts->tagged_tlb && card->tagged_tlb;
	facts->apic_base = card->apic_base;
	facts->counts_frequency = false;
	facts->traps_split_locks = false;
	facts->error_traits = 0;
}

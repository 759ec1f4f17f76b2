// SPDX-License-Identifier: GPL-2.0
/* Gives Linux the hardware errors that reserved cores have seen, as if it had seen them itself. */
#include "arch/x86_64/driver/errors.h"

#include <linux/ktime.h>
#include <linux/panic.h>
#include <linux/topology.h>

#include <asm/mce.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/machine/machine.h"

/* Linux keeps its severities private, but acts on them: "action optional" retires the page. */
#define SEVERITY_CORRECTED 2
#define SEVERITY_ACTION_OPTIONAL 4

u32 nagi_error_traits(void)
{
	u32 traits = NAGI_ERRORS_ENABLED;

	if (!boot_cpu_has(X86_FEATURE_MCA) || !(native_read_cr4() & X86_CR4_MCE))
		return 0;
	if (boot_cpu_data.x86_vendor != X86_VENDOR_AMD &&
	    boot_cpu_data.x86_vendor != X86_VENDOR_HYGON)
		return traits |
		       (__rdmsr(MSR_IA32_MCG_CAP) & MCG_SER_P ? NAGI_ERRORS_RECOVERABLE : 0);
	return traits | NAGI_ERRORS_AMD |
	       (boot_cpu_has(X86_FEATURE_SMCA) ? NAGI_ERRORS_SCALABLE : 0) |
	       (boot_cpu_has(X86_FEATURE_SUCCOR) ? NAGI_ERRORS_RECOVERABLE : 0) |
	       (boot_cpu_has(X86_FEATURE_OVERFLOW_RECOV) ? NAGI_ERRORS_MAY_OVERFLOW : 0);
}

static void pass_to_linux(struct mce *record)
{
#if NAGI_HAVE_MCE_HW_ERR
	mce_log(&(struct mce_hw_err){ .m = *record });
#else
	mce_log(record);
#endif
}

static void report(unsigned int cpu, const struct nagi_hardware_error *error)
{
	const u32 traits = nagi_error_traits();
	const bool is_lost = nagi_harm_of(error, traits) >= NAGI_HARM_LATENT;
	const u64 page = nagi_bad_page_of(error, traits);
	struct mce record = {
		.status = error->status,
		.addr = page ? page | offset_in_page(error->address) : error->address,
		.misc = error->details,
		.mcgstatus = error->core_status,
		.bank = error->bank,
		.cs = error->code_segment,
		.ip = error->instruction,
		.ipid = error->unit,
		.synd = error->syndrome,
		.severity = is_lost ? SEVERITY_ACTION_OPTIONAL : SEVERITY_CORRECTED,
		.time = ktime_get_real_seconds(),
		.cpu = cpu,
		.extcpu = cpu,
		.apicid = nagi_hardware_id(cpu),
		.socketid = topology_physical_package_id(cpu),
		.ppin = topology_ppin(cpu),
		.microcode = cpu_data(cpu).microcode,
		.cpuvendor = boot_cpu_data.x86_vendor,
		.cpuid = cpuid_eax(1),
		.mcgcap = __rdmsr(MSR_IA32_MCG_CAP),
	};

	if (nagi_harms_whole_machine(error, traits))
		panic("nagi: fatal machine check on CPU %u: bank %u, status %#llx", cpu,
		      error->bank, error->status);
	if (is_lost && (error->status & NAGI_BANK_ENABLED)) {
		pr_err_ratelimited(
			HW_ERR
			"CPU %u: machine check: uncorrected error in bank %u, status %#llx, address %#llx\n",
			cpu, error->bank, error->status, record.addr);
		add_taint(TAINT_MACHINE_CHECK, LOCKDEP_STILL_OK);
	}
	pass_to_linux(&record);
}

void nagi_report_errors(unsigned int cpu, struct nagi_error_log *log)
{
	if (!nagi_has_errors(log))
		return;
	for (struct nagi_hardware_error *slot = log->slots; slot < log->slots + NAGI_ERROR_SLOTS;
	     slot++) {
		struct nagi_hardware_error error;

		if (!(smp_load_acquire(&slot->status) & NAGI_ERROR_PENDING))
			continue;
		error = *slot;
		smp_store_release(&slot->status, 0);
		WRITE_ONCE(log->reported, log->reported + 1);
		report(cpu, &error);
	}
}

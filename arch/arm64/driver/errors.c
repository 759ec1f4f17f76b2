// SPDX-License-Identifier: GPL-2.0
/*
 * The firmware tells Linux of most errors, whichever core met them, and Linux then marks the page.
 * An external abort is different: it goes to the core that took it, so the LWK passes it on.
 */
#include <linux/mm.h>

#include "linux-driver/machine/machine.h"

void nagi_report_errors(unsigned int cpu, struct nagi_error_log *log)
{
	for (unsigned int count = 0; count < NAGI_ERROR_SLOTS && nagi_has_errors(log); count++) {
		struct nagi_hardware_error *slot = &log->slots[log->reported % NAGI_ERROR_SLOTS];
		const u64 status = smp_load_acquire(&slot->status);

		if (!(status & NAGI_ERROR_PENDING))
			break;
		pr_err_ratelimited(
			"CPU %u had an external abort: syndrome %#llx, physical address %#llx\n",
			cpu, status & ~NAGI_ERROR_PENDING, slot->address);
		if (IS_ENABLED(CONFIG_MEMORY_FAILURE) && slot->address &&
		    pfn_is_map_memory(PHYS_PFN(slot->address)))
			memory_failure_queue(PHYS_PFN(slot->address), 0);
		smp_store_release(&slot->status, 0);
		WRITE_ONCE(log->reported, log->reported + 1);
	}
}

/* Here Linux acts on every error that it hears of, so there is none to report. */
void nagi_listen_for_memory_errors(void (*report)(unsigned long pfn))
{
}

void nagi_ignore_memory_errors(void)
{
}

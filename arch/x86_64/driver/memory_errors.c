// SPDX-License-Identifier: GPL-2.0
#include <asm/mce.h>
#include <linux/notifier.h>

#include "linux-driver/machine/machine.h"

static void (*report_page)(unsigned long pfn);

/* Bits above these may hold the number of an encryption key. */
static unsigned long page_in(const struct mce *error)
{
	return PHYS_PFN(error->addr & GENMASK_ULL(boot_cpu_data.x86_phys_bits - 1, 0));
}

/* Linux acts on some errors only when a task of its own consumes them. Ours cannot wait for that.
 */
static int hear_of_error(struct notifier_block *block, unsigned long unused, void *data)
{
	struct mce *error = data;

	if (error && !mce_is_correctable(error) && mce_usable_address(error))
		report_page(page_in(error));
	return NOTIFY_DONE;
}

/* After Linux's own handler. */
static struct notifier_block listener = { .notifier_call = hear_of_error,
					  .priority = MCE_PRIO_UC - 1 };

void nagi_listen_for_memory_errors(void (*report)(unsigned long pfn))
{
	report_page = report;
	mce_register_decode_chain(&listener);
}

void nagi_ignore_memory_errors(void)
{
	mce_unregister_decode_chain(&listener);
}

// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/power.h"

#include <linux/reboot.h>
#include <linux/suspend.h>

#include "linux-driver/machine/machine.h"
#include "linux-driver/partition/card_cores.h"

/* Linux would not save the LWK's cores. None can be reserved later: that takes the sleep lock. */
static int veto_sleep(struct notifier_block *block, unsigned long event, void *unused)
{
	if (event != PM_SUSPEND_PREPARE && event != PM_HIBERNATION_PREPARE &&
	    event != PM_RESTORE_PREPARE)
		return NOTIFY_DONE;
	if (!nagi_any_cpu_reserved())
		return NOTIFY_DONE;
	pr_notice("the machine cannot sleep while CPUs are reserved: run mcstop+release.sh\n");
	return notifier_from_errno(-EBUSY);
}

/* After kexec, a core that still ran would write into the next kernel's memory. */
static int stop_cores(struct notifier_block *block, unsigned long event, void *unused)
{
	nagi_park_all_for_good();
	nagi_stop_cards_for_good();
	return NOTIFY_DONE;
}

static struct notifier_block sleep_notifier = { .notifier_call = veto_sleep };
static struct notifier_block reboot_notifier = { .notifier_call = stop_cores };

int nagi_power_init(void)
{
	int err = register_pm_notifier(&sleep_notifier);

	if (err)
		return err;
	err = register_reboot_notifier(&reboot_notifier);
	if (err)
		unregister_pm_notifier(&sleep_notifier);
	return err;
}

void nagi_power_exit(void)
{
	unregister_reboot_notifier(&reboot_notifier);
	unregister_pm_notifier(&sleep_notifier);
}

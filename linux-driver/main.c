// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "linux-driver/bad_memory.h"
#include "linux-driver/cpus.h"
#include "linux-driver/devices.h"
#include "linux-driver/lwk.h"
#include "linux-driver/machine.h"
#include "linux-driver/power.h"

/* The device files come last, since requests may arrive as soon as they exist. */
static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ nagi_machine_init, nagi_machine_exit },	{ nagi_cpus_init, nagi_cpus_exit },
	{ nagi_power_init, nagi_power_exit },		{ nagi_jobs_init, nagi_jobs_exit },
	{ nagi_bad_memory_init, nagi_bad_memory_exit }, { nagi_devices_init, nagi_devices_exit },
};

static void exit_parts(unsigned int count)
{
	while (count--)
		parts[count].exit();
}

static int __init nagi_init(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(parts); i++) {
		int err = nagi_allocation_fails() ? -ENOMEM : parts[i].init();

		if (err) {
			exit_parts(i);
			return err;
		}
	}
	return 0;
}
module_init(nagi_init);

static void __exit nagi_exit(void)
{
	exit_parts(ARRAY_SIZE(parts));
}
module_exit(nagi_exit);

MODULE_DESCRIPTION("Runs a lightweight kernel on CPUs and memory taken from Linux");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
/*
 * The order of the module's locks, outermost first:
 *
 *   card       registry_lock
 *   partition  reservation_lock, nagi_admin_lock (never held with the next two lines)
 *   job        a space's life_lock, the lock of a job's waits
 *   memory     a window's mapper_lock and sizes_lock, then Linux's mmap_lock, a mirror's
 * moving_lock job        the LWK's lock, nagi_budgets_lock memory     far memory's lock, the
 * quarantine's draining_lock job        a space's shadows_lock memory     a window's lock, the lock
 * of a lender's mirror, that of a space's mirror link       a remote's call_lock, all_calls_lock, a
 * channel's call_lock
 *
 * Reclaim takes a mirror's lock and the link's, so no allocation under them may wait. Whoever
 * holds one process's mmap_lock only tries for another's.
 */
#include <linux/module.h>

#include "linux-driver/base/ptrace.h"
#include "linux-driver/card/ivshmem/ivshmem.h"
#include "linux-driver/job/boot.h"
#include "linux-driver/job/tracing.h"
#include "linux-driver/job/resident.h"
#include "linux-driver/job/utility.h"
#include "linux-driver/machine/machine.h"
#include "linux-driver/memory/housekeeping.h"
#include "linux-driver/memory/mirror.h"
#include "linux-driver/partition/bad_memory.h"
#include "linux-driver/partition/cpus.h"
#include "linux-driver/partition/power.h"
#include "linux-driver/uapi/cards.h"
#include "linux-driver/uapi/devices.h"
#include "linux-driver/uapi/xpmem.h"

/* The device files come last, since requests may arrive as soon as they exist. */
static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ nagi_machine_init, nagi_machine_exit },
	{ nagi_cpus_init, nagi_cpus_exit },
	{ nagi_cards_init, nagi_cards_exit },
	{ nagi_power_init, nagi_power_exit },
	{ nagi_utility_init, nagi_utility_exit }, /* It outlasts the last shadow. */
	{ nagi_jobs_init, nagi_jobs_exit },
	{ nagi_stops_init, nagi_stops_exit },
	{ nagi_starts_init, nagi_starts_exit },
	{ nagi_residents_init, nagi_residents_exit },
	{ nagi_housekeeping_init, nagi_housekeeping_exit },
	{ nagi_mirrors_init, nagi_mirrors_exit },
	{ nagi_bad_memory_init, nagi_bad_memory_exit },
	{ nagi_ptrace_init, nagi_ptrace_exit },
	{ nagi_devices_init, nagi_devices_exit },
	{ nagi_xpmem_init, nagi_xpmem_exit },
	{ nagi_ivshmem_init, nagi_ivshmem_exit },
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

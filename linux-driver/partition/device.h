/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where CPUs and memory come from: the host, or a card. Each has numbers and addresses of its own.
 * Callers hold nagi_admin_lock, unless a comment says otherwise.
 */
#ifndef NAGI_PARTITION_DEVICE_H
#define NAGI_PARTITION_DEVICE_H

#include <linux/xarray.h>

#include "linux-driver/card/card.h"

struct nagi_device;
struct nagi_run;

/* Linux forgets some of this about an offline CPU. */
struct nagi_cpu {
	int owner; /* An instance, or NAGI_POOL. */
	u32 node;
	u32 linux_options;
	u64 hardware_id; /* This and the next are for the host's. */
	struct nagi_parking *parking;
};

struct nagi_cpu_ops {
	/* Whether there is such a CPU. */
	int (*check)(const struct nagi_device *device, u32 cpu, struct nagi_refusal *why);
	/* The CPUs exist and are distinct. None is reserved yet, or else all are in the pool. */
	int (*reserve)(struct nagi_device *device, const u32 *cpus, unsigned int count,
		       u32 linux_options, struct nagi_refusal *why);
	int (*release)(struct nagi_device *device, const u32 *cpus, unsigned int count,
		       struct nagi_refusal *why);
};

/* A block is named by its address on the device, over NAGI_CHUNK_ALIGN. */
struct nagi_memory_ops {
	int (*check_node)(int node, struct nagi_refusal *why);
	/* It can take minutes, so call it without the lock. */
	int (*reserve)(struct nagi_device *device, const struct nagi_amounts *amounts,
		       unsigned int percent, struct nagi_refusal *why);
	int (*node_of)(unsigned long block);
	/* Whether I/O or a process still has one of its pages. */
	bool (*is_held)(const struct nagi_device *device, unsigned long block);
	/* Optional. Without it a block that is held stays, and boots leave it out. */
	void (*give_to_linux)(unsigned long block);
};

/* The last four need no lock. */
struct nagi_core_ops {
	/* Around each run. The first fills in the hardware ids, and the second is optional. */
	int (*claim)(struct nagi_run *run, struct nagi_refusal *why);
	void (*unclaim)(struct nagi_run *run);
	/* Fills in the boot record's facts about the processor. */
	void (*describe)(struct nagi_run *run);
	/* By way of nagi_run_launch_cores(). */
	int (*start)(struct nagi_run *run, struct nagi_refusal *why);
	/* Interrupts the started cores, even if they have interrupts off. */
	void (*alarm)(struct nagi_run *run);
	/* Stops the launched cores, whatever they run. It may come twice. */
	void (*stop)(struct nagi_run *run);
	/* Optional. Passes the cores' hardware errors to Linux. One call at a time. */
	void (*report_errors)(struct nagi_run *run);
	/* Optional. Why the cores are out of reach, or NULL. So many @beats may pass in silence. */
	const char *(*find_loss)(const struct nagi_run *run, unsigned int beats);
};

/* It outlives its card, and keeps its instance for the card's return. */
struct nagi_device {
	const struct nagi_cpu_ops *cpu_ops;
	const struct nagi_memory_ops *memory_ops;
	const struct nagi_core_ops *core_ops;
	unsigned int index;
	struct nagi_card *card; /* NULL for the host, and once the card has gone. */
	phys_addr_t base;	/* Linux's address of the device's address 0. */

	DECLARE_BITMAP(reserved, NAGI_MAX_CPUS);
	struct nagi_cpu *cpus;
	struct xarray blocks; /* Their owners. Overwriting an entry cannot fail. */
};

extern struct nagi_device nagi_devices[NAGI_MAX_DEVICES];
#define nagi_host (&nagi_devices[0])

#define for_each_device(device)                                                                    \
	for (struct nagi_device *device = nagi_devices; device < nagi_devices + NAGI_MAX_DEVICES;  \
	     device++)

extern const struct nagi_cpu_ops nagi_host_cpu_ops;
extern const struct nagi_memory_ops nagi_host_memory_ops;
extern const struct nagi_core_ops nagi_host_core_ops;

/* Refuses if its card has gone. */
int nagi_check_present(const struct nagi_device *device, struct nagi_refusal *why);

/* NULL unless it is reserved. */
struct nagi_cpu *nagi_reserved_cpu(const struct nagi_device *device, unsigned int cpu);

/* On any device. Needs no lock. */
bool nagi_any_cpu_reserved(void);

int nagi_reserve_cpus(struct nagi_device *device, const u32 *cpus, unsigned int count,
		      u32 linux_options, struct nagi_refusal *why);
int nagi_release_cpus(struct nagi_device *device, const u32 *cpus, unsigned int count,
		      struct nagi_refusal *why);
int nagi_move_cpus(struct nagi_device *device, const u32 *cpus, unsigned int count, int from,
		   int to, struct nagi_refusal *why);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The CPUs taken from Linux. Callers hold nagi_admin_lock, unless a comment says otherwise. */
#ifndef NAGI_PARTITION_CPUS_H
#define NAGI_PARTITION_CPUS_H

#include "linux-driver/base/failure.h"

/* Linux forgets some of this about an offline CPU. */
struct nagi_cpu {
	int owner; /* An instance, or NAGI_POOL. */
	u32 node;
	u32 hardware_id;
	bool bus_locks_are_fatal;
	struct nagi_parking *parking;
};

int nagi_cpus_init(void);
void nagi_cpus_exit(void);

int nagi_reserve_cpus(const u32 *cpus, unsigned int count, bool bus_locks_are_fatal,
		      struct nagi_refusal *why);
int nagi_release_cpus(const u32 *cpus, unsigned int count, struct nagi_refusal *why);
int nagi_move_cpus(const u32 *cpus, unsigned int count, int from, int to, struct nagi_refusal *why);

/* NULL unless it is reserved. */
struct nagi_cpu *nagi_reserved_cpu(unsigned int cpu);

/* Needs no lock. */
bool nagi_any_cpu_reserved(void);

/* Keeps a CPU online in Linux, because a doorbell rings there. Fails if it is offline. */
bool nagi_hold_linux_cpu(unsigned int cpu);
void nagi_drop_linux_cpu(unsigned int cpu);

#endif

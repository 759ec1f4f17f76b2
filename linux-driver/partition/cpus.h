/* SPDX-License-Identifier: GPL-2.0 */
/* Takes the host's CPUs from Linux, and keeps Linux from those and with others. */
#ifndef NAGI_PARTITION_CPUS_H
#define NAGI_PARTITION_CPUS_H

#include <linux/types.h>

int nagi_cpus_init(void);
void nagi_cpus_exit(void);

/* Keeps a CPU online in Linux, because a doorbell rings there. Fails if it is offline. */
bool nagi_hold_linux_cpu(unsigned int cpu);
void nagi_drop_linux_cpu(unsigned int cpu);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Linux's CPPC driver slows a CPU to its least as it goes offline. A reserved one must not stay so.
 */
#ifndef NAGI_ARM64_SPEED_H
#define NAGI_ARM64_SPEED_H

#include <linux/types.h>

struct nagi_speed {
	u32 performance; /* The most that the administrator allows. Zero without that driver. */
};

/* The first while @cpu is online, and the second once it is offline. */
int nagi_read_speed(unsigned int cpu, struct nagi_speed *speed);
int nagi_ask_for_speed(unsigned int cpu, const struct nagi_speed *speed);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_X86_SETTINGS_H
#define NAGI_X86_SETTINGS_H

#include "arch/x86_64/driver/settings_plan.h"

/* What a job's core should have, as Linux has it on one CPU. */
struct nagi_cpu_settings {
	struct nagi_settings registers;
	unsigned int error_banks;

	/* Where the firmware takes the requests, there is no register. Zero otherwise. */
	u32 lowest_performance, highest_performance, wanted_performance;
};

/* Call the first while @cpu is online, and the second once it is offline. */
int nagi_read_settings(unsigned int cpu, struct nagi_cpu_settings *settings);
int nagi_ask_firmware_for_speed(unsigned int cpu, const struct nagi_cpu_settings *settings);

/* Adds the commands that flush the predictors and the first-level cache. */
void nagi_add_flushes(struct nagi_settings *settings);

#endif

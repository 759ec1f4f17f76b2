/* SPDX-License-Identifier: GPL-2.0 */
/* What perf events need of a CPU. arch/NAME/driver provides it. */
#ifndef NAGI_MACHINE_COUNTERS_H
#define NAGI_MACHINE_COUNTERS_H

#include <linux/perf_event.h>

#include "ihk/abi/meter.h"

/*
 * Fills in the plan's next counter, but for its value, from a hardware event that is active on this
 * CPU. Returns false if the LWK cannot count it on @core, which is one of Linux's numbers.
 */
bool nagi_describe_counter(const struct perf_event *event, unsigned int core,
			   struct nagi_meter *plan);

/* Without @counter, the least that any has. */
unsigned int nagi_counter_width(const struct nagi_counter *counter);

/* @registers are an LWK thread's. */
void nagi_registers_for_sample(struct pt_regs *to, const void *registers);

#endif

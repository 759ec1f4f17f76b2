/* SPDX-License-Identifier: GPL-2.0 */
/* What perf events need of a CPU. arch/NAME/driver provides it. */
#ifndef NAGI_MACHINE_COUNTERS_H
#define NAGI_MACHINE_COUNTERS_H

#include <linux/perf_event.h>

#include "ihk/abi/meter.h"

/*
 * Copies the code of an active hardware event, and the counter that Linux has chosen for it.
 * Returns false if the LWK cannot count it.
 */
bool nagi_describe_counter(const struct perf_event *event, struct nagi_counter *counter);

unsigned int nagi_counter_width(void);

/* @registers are an LWK thread's. */
void nagi_registers_for_sample(struct pt_regs *to, const void *registers);

/* Touches the frames that Linux will read for a call chain, which it does without faulting. */
void nagi_touch_call_chain(const struct pt_regs *registers, unsigned int most_frames);

#endif

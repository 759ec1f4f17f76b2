/* SPDX-License-Identifier: GPL-2.0 */
/* What the partition half needs from the processor. arch/NAME/driver provides it. */
#ifndef NAGI_MACHINE_H
#define NAGI_MACHINE_H

#include <linux/interrupt.h>

#include "linux-driver/failure.h"

int nagi_machine_init(void);
void nagi_machine_exit(void);

/* Fills in the boot record's facts about the processor. */
void nagi_describe_machine(struct nagi_boot *boot);

/* Whether Linux, on this processor and with its options, guards users against speculation. */
bool nagi_speculation_leaks(void);

/* The address of @cpu for interrupts. Ask while it is online. */
u32 nagi_hardware_id(unsigned int cpu);

/* Stops the core, whatever it runs, within NAGI_RESET_MS. Safe in any context. */
void nagi_reset_core(u32 hardware_id);
#define NAGI_RESET_MS 10

/* Interrupts a core even if it has interrupts off. It must have started. */
void nagi_alarm_core(u32 hardware_id);

/* What it takes to bring cores from reset to the image's entry. There is one at a time. */
struct nagi_launch;

struct nagi_launch *nagi_launch_begin(const struct nagi_boot *boot, struct nagi_refusal *why);
void nagi_launch_core(struct nagi_launch *launch, u32 hardware_id, unsigned int index);

/* Each core that was launched must have started, or have been reset. */
void nagi_launch_end(struct nagi_launch *launch);

/* Returns an IRQ on @cpu, which must stay online. @route is for nagi_core_record.doorbell. */
int nagi_request_doorbell(unsigned int cpu, irq_handler_t handler, const char *name, void *data,
			  u64 *route);
void nagi_free_doorbell(int irq, void *data);

#endif

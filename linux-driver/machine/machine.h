/* SPDX-License-Identifier: GPL-2.0 */
/* What it takes to boot an LWK and to signal it. arch/NAME/driver provides it. */
#ifndef NAGI_MACHINE_MACHINE_H
#define NAGI_MACHINE_MACHINE_H

#include <linux/interrupt.h>

#include "ihk/abi/boot.h"
#include "linux-driver/base/failure.h"

int nagi_machine_init(void);
void nagi_machine_exit(void);

/* Fills in the boot record's facts about the processor. */
void nagi_describe_machine(struct nagi_boot *boot);

/* Leaves of the host's @facts what holds on a card too. Only where NAGI_RUNS_CARDS. */
void nagi_fit_to_card(struct nagi_machine_traits *facts, const struct nagi_machine_traits *card);

/* Whether Linux, on this processor and with its options, guards users against speculation. */
bool nagi_speculation_leaks(void);

/* The address of @cpu for interrupts. */
u64 nagi_hardware_id(unsigned int cpu);

/* Whether the two are hardware threads of one core. */
bool nagi_share_a_core(u64 hardware_id, u64 other_id);

/* Where a reserved CPU waits while it runs no LWK, and the settings that it gets for one. */
struct nagi_parking;

/* In this order: while @cpu is online, once it is offline, before it comes online, and after. */
struct nagi_parking *nagi_prepare_parking(unsigned int cpu);
int nagi_enter_parking(struct nagi_parking *parking);
void nagi_leave_parking(struct nagi_parking *parking);
void nagi_free_parking(struct nagi_parking *parking, bool core_has_left);

/* Fills in a core's facts. @linux_options came with its reservation. A card's has no @parking. */
void nagi_describe_core(struct nagi_core_record *core, const struct nagi_parking *parking,
			u32 linux_options);

/*
 * Stops the core, whatever it runs, and flushes what its last user left in it. Returns false if it
 * runs on, which can be only where nothing can reset a core.
 */
bool nagi_park(struct nagi_parking *parking);
#define NAGI_PARK_ALL_MS 250 /* What that takes for the most cores, at 0.25 ms each. */

/* For a reboot. A crash of Linux does the same without being asked. */
void nagi_park_all_for_good(void);

/* Whether the core is fit for a boot. */
int nagi_check_parked(const struct nagi_parking *parking, struct nagi_refusal *why);

static inline bool nagi_has_errors(const struct nagi_error_log *log)
{
	return READ_ONCE(log->next) != READ_ONCE(log->reported);
}

/* Passes the pending errors to Linux. One call at a time for each log. */
void nagi_report_errors(unsigned int cpu, struct nagi_error_log *log);

/* Interrupts a core even if it has interrupts off. It must have started. */
void nagi_alarm_core(struct nagi_parking *parking);

/* What it takes to bring parked cores to the image's entry. */
struct nagi_launch;

struct nagi_launch *nagi_launch_begin(const struct nagi_boot *boot);
int nagi_launch_core(struct nagi_launch *launch, struct nagi_parking *parking, unsigned int index);

/* Each core that was launched must have started, or have been parked. */
void nagi_launch_end(struct nagi_launch *launch);

/* Returns an IRQ for @bell on @cpu, which must stay online. @route is for the cores' records. */
int nagi_request_doorbell(unsigned int cpu, const struct nagi_bell *bell, irq_handler_t handler,
			  const char *name, void *data, u64 *route);
void nagi_free_doorbell(int irq, void *data);

/* Sends NAGI_VECTOR_CHANNEL. Safe in any context. */
void nagi_interrupt_core(const struct nagi_core_record *core);

/* Reports the pages with errors that Linux would not act on. @report may sleep. */
void nagi_listen_for_memory_errors(void (*report)(unsigned long pfn));
void nagi_ignore_memory_errors(void);

#endif

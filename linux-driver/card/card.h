/* SPDX-License-Identifier: GPL-2.0 */
/* A processor across PCIe. Its driver fills in a struct nagi_card, and is all that knows its kind.
 */
#ifndef NAGI_CARD_CARD_H
#define NAGI_CARD_CARD_H

#include <linux/interrupt.h>

#include "ihk/abi/admin.h"
#include "ihk/abi/boot.h"
#include "linux-driver/base/failure.h"

struct nagi_card;

/* One reading of the card's cycle counter, and of Linux's just before and after. */
struct nagi_card_reading {
	u64 before, cycles, after;
};

/* Cores are named by the card's own numbers, and addresses are the card's unless they say so. */
struct nagi_card_ops {
	/* Makes the card ready to start cores, with a reset if it needs one. */
	int (*prepare)(struct nagi_card *card, struct nagi_refusal *why);
	/* After that: fills in the facts about the processor, and the crossing. */
	void (*describe)(struct nagi_card *card, struct nagi_boot *boot);
	u64 (*hardware_id)(struct nagi_card *card, unsigned int cpu);
	/* As ihk/abi/boot.h says. */
	int (*start_core)(struct nagi_card *card, unsigned int cpu, u64 boot, unsigned int index);
	/* Interrupts the started cores, even if they have interrupts off. */
	void (*alarm_cores)(struct nagi_card *card);
	/* On return the card no longer touches Linux's memory, whatever state it was in. */
	void (*stop_cores)(struct nagi_card *card);

	/*
	 * From a timer, at each beat while cores run. A card that misses the beats stops by itself.
	 * Returns whether the card has shown life since the last.
	 */
	bool (*beat)(struct nagi_card *card);
	/* It disturbs no core of the LWK, and may sleep. One call at a time. */
	int (*read_cycles)(struct nagi_card *card, struct nagi_card_reading *reading);

	/* Sends NAGI_VECTOR_CHANNEL, after all earlier writes. Safe in any context. */
	void (*interrupt_core)(struct nagi_card *card, unsigned int cpu);
	/* Returns an IRQ on @linux_cpu. @route is for nagi_core_record.doorbell. */
	int (*request_doorbell)(struct nagi_card *card, unsigned int cpu, unsigned int linux_cpu,
				irq_handler_t handler, const char *name, void *data, u64 *route);
	void (*free_doorbell)(struct nagi_card *card, int irq, void *data);

	/* Where the card finds an address of Linux's. Zero if it cannot reach it. */
	u64 (*reach)(const struct nagi_card *card, phys_addr_t address);
};

struct nagi_card {
	const struct nagi_card_ops *ops;
	struct device *device;
	unsigned int cpu_count;
	u32 cycles_khz;
	char processor[sizeof_field(struct nagi_device_status, processor)];
	phys_addr_t aperture; /* Linux's address of the card's address 0. */
	u64 start, end;	      /* What Nagi may use of its memory. Multiples of NAGI_CHUNK_ALIGN. */

	/* The rest is filled in as the card is added. */
	unsigned int index; /* Of /dev/mcdN. */
	u64 lwk_end;	    /* From here on the memory is for copies: see memory.h. */
	struct nagi_card_memory *memory;
	struct list_head link;
	atomic_t references;
	bool is_gone;
};

#endif

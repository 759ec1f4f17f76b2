/* SPDX-License-Identifier: GPL-2.0 */
/* Talks to the card's warden, and resets the card if that does not answer. Each wait is bounded. */
#ifndef NAGI_CARD_IVSHMEM_WARDEN_H
#define NAGI_CARD_IVSHMEM_WARDEN_H

#include <linux/pci.h>

#include "ihk/abi/stub.h"
#include "linux-driver/card/card.h"

struct nagi_warden {
	struct pci_dev *device;
	void __iomem *registers;
	struct nagi_board __iomem *board;
	struct nagi_stub __iomem *stub;
	u32 ring; /* What wakes it. */

	struct nagi_stub_reply *reply;
	bool knows_reply; /* The warden has been told where that is, and not been reset since. */
	u64 linux_low, linux_high; /* As in the board. */
	u32 beat, reading, order;  /* The last that were asked. */
	u32 beat_heard;

	struct nagi_stub_facts facts; /* As of the last nagi_warden_prepare(). */
};

/* -ENODEV if the device is no such card. It has then only been read. */
int nagi_warden_open(struct nagi_warden *warden, struct pci_dev *device);
void nagi_warden_close(struct nagi_warden *warden);

/* Each does what its namesake in struct nagi_card_ops must. */
int nagi_warden_prepare(struct nagi_warden *warden, struct nagi_refusal *why);
int nagi_warden_start_core(struct nagi_warden *warden, unsigned int cpu, u64 boot,
			   unsigned int index);
void nagi_warden_alarm_cores(struct nagi_warden *warden);
void nagi_warden_stop_cores(struct nagi_warden *warden);
bool nagi_warden_beat(struct nagi_warden *warden);
int nagi_warden_read_cycles(struct nagi_warden *warden, struct nagi_card_reading *best);
u64 nagi_warden_reach(const struct nagi_warden *warden, phys_addr_t address);

static inline void nagi_ivshmem_ring(const struct nagi_warden *warden, u32 whom)
{
	writel(whom, warden->registers + NAGI_IVSHMEM_DOORBELL);
}

#endif

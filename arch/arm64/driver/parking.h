/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_ARM64_PARKING_H
#define NAGI_ARM64_PARKING_H

#include "arch/arm64/driver/speed.h"
#include "arch/arm64/driver/trampoline.h"
#include "arch/arm64/machine_facts.h"

struct nagi_parking {
	struct list_head link;
	unsigned int cpu;
	u64 hardware_id;
	struct nagi_core_traits traits;
	struct nagi_speed speed;
	void __iomem *redistributor;
	struct nagi_trampoline *page;
	bool awaits_alarm; /* It has been sent to the LWK, and has had none since. */
	bool is_stuck;	   /* It was still on when we last gave up waiting. */
};

void nagi_parking_init(void);
void nagi_parking_exit(void);

/* Linux's other CPUs are stopped by now, perhaps with a lock held. */
void nagi_park_all_after_crash(void);

/* Sends the core to the LWK, by the page tables and the arguments in @orders. */
int nagi_unpark(struct nagi_parking *parking, const struct nagi_trampoline *orders);

#endif

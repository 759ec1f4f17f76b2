/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_X86_PARKING_H
#define NAGI_X86_PARKING_H

#include "arch/x86_64/driver/parking_page.h"
#include "arch/x86_64/driver/settings.h"

struct nagi_parking {
	struct list_head link;
	unsigned int cpu;
	u32 apic_id;
	u32 microcode; /* That of Linux's CPUs when this one left them. */
	bool told_of_microcode;
	struct nagi_parking_page *page;
	struct nagi_cpu_settings for_jobs;
	struct nagi_settings for_linux; /* Those that undo them, while the core has them. */
};

void nagi_parking_init(void);
void nagi_parking_exit(void);

/* Sends the core to the LWK, by the page table and the arguments that its page has. */
int nagi_unpark(struct nagi_parking *parking);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Interrupts for cores that Linux believes to be gone. Linux leaves their redistributors alone. */
#ifndef NAGI_ARM64_GIC_H
#define NAGI_ARM64_GIC_H

#include <linux/types.h>

static inline bool nagi_is_ppi(u32 interrupt)
{
	return interrupt >= 16 && interrupt < 32;
}

/* Undo it with iounmap(). Ask while @cpu is online. */
void __iomem *nagi_map_redistributor(unsigned int cpu);

/*
 * These two are for a core that is on, since its redistributor may lose power with it. The first
 * enables the LWK's SGIs and the PPIs in the mask, and nothing else. The second leaves only the
 * alarm, so that nothing asks the firmware to wake the core once it is off.
 */
int nagi_open_redistributor(void __iomem *redistributor, u32 ppis);
void nagi_close_redistributor(void __iomem *redistributor);

/* The core sees all earlier stores. Safe in any context. */
void nagi_send_sgi(u64 hardware_id, u32 vector);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_ARM64_ENTRIES_H
#define NAGI_ARM64_ENTRIES_H

#include <linux/mm.h>

#include "arch/arm64/page_bits.h"

/*
 * A pointer's signature takes the bits above the address, and both kernels must find it in the same
 * place. So where Linux's programs have 52 bits, the LWK's have too, though they use 48. With small
 * pages that takes TCR_EL1.DS and one more level.
 */
static inline bool nagi_has_extra_level(void)
{
	return PAGE_SHIFT == 12 && vabits_actual > NAGI_USER_BITS;
}

/* With TCR_EL1.DS, the bits for shareability are part of the address. */
static inline u64 nagi_bits_for_lwk(void)
{
	return NAGI_PTE_FOR_LWK & ~(nagi_has_extra_level() ? NAGI_PTE_COHERENT : 0);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a struct nagi_counter describes a counter of PMUv3. `select` is as in PMEVTYPER<n>_EL0. A pair of
 * 32-bit counters has the index of its upper half in `extra_register`, and that one's event in `extra`.
 */
#ifndef NAGI_ARM64_COUNTER_BITS_H
#define NAGI_ARM64_COUNTER_BITS_H

#include <linux/types.h>

#define NAGI_CYCLE_COUNTER 31 /* It always has 64 bits. */

/* From ID_AA64DFR0_EL1: zero without PMUv3. */
static inline unsigned int nagi_counter_version(__u64 debug_features)
{
    const unsigned int version = debug_features >> 8 & 0xf, makers_own = 0xf;

    return version == makers_own ? 0 : version;
}

#define NAGI_VERSION_OF_LONG_COUNTERS 6 /* PMUv3p5 */

/* From PMCR_EL0. */
static inline unsigned int nagi_event_counters(__u64 control) { return control >> 11 & 0x1f; }

#endif

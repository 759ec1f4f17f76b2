/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_ARM64_TRAITS_H
#define NAGI_ARM64_TRAITS_H

#include "arch/arm64/machine_facts.h"

/* While @cpu is online. What it lacks is from then on missing from the machine's traits too. */
int nagi_read_traits(unsigned int cpu, struct nagi_core_traits *traits);

#endif

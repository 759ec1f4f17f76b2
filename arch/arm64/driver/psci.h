/* SPDX-License-Identifier: GPL-2.0 */
/* The firmware's calls that power cores. Only the first may sleep. */
#ifndef NAGI_ARM64_PSCI_H
#define NAGI_ARM64_PSCI_H

#include <linux/types.h>

/* Returns whether the firmware has them. */
bool nagi_find_psci(void);
bool nagi_psci_is_by_hvc(void);

/* The core starts at @entry with its MMU off. */
int nagi_power_on(u64 hardware_id, phys_addr_t entry);
bool nagi_is_powered_off(u64 hardware_id);

#endif

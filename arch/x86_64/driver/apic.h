/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_X86_APIC_H
#define NAGI_X86_APIC_H

#include <linux/types.h>

void nagi_send_reset(u32 apic_id);

/* Starts a core that was reset, in real mode, at a page below 1 MiB. Any other ignores it. */
void nagi_send_startup(u32 apic_id, phys_addr_t page);

#endif

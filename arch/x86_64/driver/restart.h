/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_X86_RESTART_H
#define NAGI_X86_RESTART_H

#include "arch/x86_64/driver/parking_page.h"

/* Whether the machine has a page in which a core can start. */
bool nagi_find_low_page(void);

/*
 * Resets a core, whatever it runs, and waits until it has come to its page. If it does not come, it
 * is left in reset. One call at a time, while the machine cannot go to sleep.
 */
int nagi_restart_core(u32 apic_id, struct nagi_parking_page *page, bool may_sleep);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_PARTITION_LOCK_H
#define NAGI_PARTITION_LOCK_H

/*
 * Takes nagi_admin_lock, which guards who owns each CPU and block, and how each instance is set up.
 * It is never held across an access to user memory, and no job or watchdog waits for it.
 */
int nagi_admin_enter(void);
void nagi_admin_insist(void); /* No signal ends the wait. */
void nagi_admin_leave(void);

#endif

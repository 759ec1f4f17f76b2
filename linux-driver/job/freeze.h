/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stops all programs of an LWK, unseen by them and their parents. Each thread is made to ask Linux
 * for something, and no request gets its answer until the thaw.
 */
#ifndef NAGI_JOB_FREEZE_H
#define NAGI_JOB_FREEZE_H

#include "linux-driver/job/shadow.h"

/* For these three, hold nagi_admin_lock. */
void nagi_freeze(struct nagi_lwk *lwk);
void nagi_thaw(struct nagi_lwk *lwk);

/* Whether no program of a frozen LWK will run another instruction. */
bool nagi_has_come_to_rest(struct nagi_lwk *lwk);

void nagi_await_thaw(struct nagi_lwk *lwk);

/* Before an answer. The caller has not entered. Only a fatal signal ends the wait sooner. */
static inline void nagi_stay_while_frozen(struct nagi_shadow *shadow)
{
	if (unlikely(READ_ONCE(shadow->space->lwk->is_frozen)))
		nagi_await_thaw(shadow->space->lwk);
}

#endif

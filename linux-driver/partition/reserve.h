/* SPDX-License-Identifier: GPL-2.0 */
/* Takes memory from Linux for the pool. */
#ifndef NAGI_PARTITION_RESERVE_H
#define NAGI_PARTITION_RESERVE_H

#include "linux-driver/base/failure.h"

/* It can take minutes, so call it without nagi_admin_lock. */
int nagi_take_memory_from_linux(const struct nagi_amounts *amounts, unsigned int percent,
				struct nagi_refusal *why);

/* Needs no lock. */
struct nagi_progress nagi_reservation_progress(void);

/* How many of its @pages Linux keeps free when it gives memory away, or its OOM killer would run.
 */
long nagi_linux_floor(long pages);

#endif

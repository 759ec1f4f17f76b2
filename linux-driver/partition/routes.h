/* SPDX-License-Identifier: GPL-2.0 */
/* Which of Linux's CPUs takes the doorbell of a core for which nobody has named one. */
#ifndef NAGI_PARTITION_ROUTES_H
#define NAGI_PARTITION_ROUTES_H

#include "linux-driver/partition/instance.h"

/* Under nagi_admin_lock, before a boot. Call it again whenever Linux may have lost a CPU. */
void nagi_choose_routes(struct nagi_instance *instance);

#endif

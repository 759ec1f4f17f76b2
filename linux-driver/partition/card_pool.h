/* SPDX-License-Identifier: GPL-2.0 */
/* A card's CPUs and memory, which cost Linux nothing. Callers hold nagi_admin_lock. */
#ifndef NAGI_PARTITION_CARD_POOL_H
#define NAGI_PARTITION_CARD_POOL_H

#include "linux-driver/partition/device.h"

/* Makes it the device that its index names, with nothing reserved. */
int nagi_attach_card(struct nagi_card *card);

/* Empties the pool. Its instance must have been shut down. */
void nagi_detach_card(struct nagi_card *card);

#endif

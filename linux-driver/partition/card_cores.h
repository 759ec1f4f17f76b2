/* SPDX-License-Identifier: GPL-2.0 */
/* Runs an LWK on a card's cores. */
#ifndef NAGI_PARTITION_CARD_CORES_H
#define NAGI_PARTITION_CARD_CORES_H

#include "linux-driver/partition/device.h"

extern const struct nagi_core_ops nagi_card_core_ops;

void nagi_card_cores_init(void);

/* For a reboot. Needs no lock. After a crash of Linux a card stops by itself, for want of beats. */
void nagi_stop_cards_for_good(void);

#endif

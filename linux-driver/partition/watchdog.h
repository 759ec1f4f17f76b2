/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_PARTITION_WATCHDOG_H
#define NAGI_PARTITION_WATCHDOG_H

#include "linux-driver/partition/run.h"

void nagi_watchdog_init(struct nagi_run *run);
void nagi_watchdog_start(struct nagi_run *run);
void nagi_watchdog_stop(struct nagi_run *run);

/* For a card that has been removed. Stops the watchdog, and fails the run unless it has failed. */
void nagi_watchdog_fail_now(struct nagi_run *run);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Publishes Linux's clocks in the boot record, for the LWK's sleeps. */
#ifndef NAGI_LINK_CLOCK_H
#define NAGI_LINK_CLOCK_H

#include "linux-driver/link/link.h"

void nagi_clock_start(struct nagi_link *link);
void nagi_clock_stop(struct nagi_link *link);

#endif

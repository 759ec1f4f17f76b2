/* SPDX-License-Identifier: GPL-2.0 */
/* Seeds the LWK's generators of random bytes. */
#ifndef NAGI_LINK_SEED_H
#define NAGI_LINK_SEED_H

#include "linux-driver/link/link.h"

void nagi_seed_start(struct nagi_link *link);
void nagi_seed_stop(struct nagi_link *link);

/* Makes all that anyone has learnt of the generators useless. The caller has entered. */
void nagi_reseed(struct nagi_link *link);

/* Does so as often as Linux does for its own. */
void nagi_reseed_if_due(struct nagi_link *link);

#endif

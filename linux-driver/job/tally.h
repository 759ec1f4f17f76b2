/* SPDX-License-Identifier: GPL-2.0 */
/* What all the jobs of an LWK use together. Memory is as of the last review of each space. */
#ifndef NAGI_JOB_TALLY_H
#define NAGI_JOB_TALLY_H

#include "ihk/abi/admin.h"
#include "linux-driver/job/space.h"

void nagi_gauge_add(struct nagi_gauge *gauge, s64 change);
void nagi_gauge_has_been(struct nagi_gauge *gauge, s64 value);

/* Hold shadows_lock, and have entered. The space has a shadow. */
void nagi_tally_space(struct nagi_space *space);

/* Once it has none. */
void nagi_untally_space(struct nagi_space *space);

/* @usage is zeroed. -ENXIO: the LWK has stopped. */
int nagi_tally(struct nagi_lwk *lwk, struct nagi_instance_usage *usage);

#endif

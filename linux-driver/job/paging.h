/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_JOB_PAGING_H
#define NAGI_JOB_PAGING_H

#include "linux-driver/job/space.h"

/* @obstacle is the errno that stopped an eviction. Returns whether it is worth another try. */
bool nagi_help_paging(struct nagi_space *space, int obstacle);

#endif

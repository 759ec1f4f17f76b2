/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the user why something cannot work on a card. */
#ifndef NAGI_JOB_OBSTACLES_H
#define NAGI_JOB_OBSTACLES_H

#include "linux-driver/job/space.h"

/* On the caller's standard error, once for each space and obstacle. It may take half a second. */
void nagi_explain(struct nagi_space *space, enum nagi_obstacle obstacle, unsigned long address);

#endif

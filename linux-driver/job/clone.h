/* SPDX-License-Identifier: GPL-2.0 */
/* The driver's part of a NAGI_CLONE: before the proxy clones itself, and after. */
#ifndef NAGI_JOB_CLONE_H
#define NAGI_JOB_CLONE_H

#include "linux-driver/job/shadow.h"

/* A forked child gets a file like its parent's @window. */
int nagi_take_child(struct nagi_shadow *shadow, const struct file *window);
void nagi_settle_child(struct nagi_shadow *shadow, long result);

#endif

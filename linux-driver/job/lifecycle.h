/* SPDX-License-Identifier: GPL-2.0 */
/* How a space begins and ends. */
#ifndef NAGI_JOB_LIFECYCLE_H
#define NAGI_JOB_LIFECYCLE_H

#include "linux-driver/job/space.h"

/* Returns the file of a new space, which the LWK does not know yet. */
struct file *nagi_space_create(struct nagi_job *job, const struct file_operations *operations);

/* With the LWK's address space, which the driver must end from here on. The caller has entered. */
void nagi_space_pair(struct nagi_space *space, struct nagi_newborn first_thread);

/* Ties the space to the caller's address space. Hold life_lock. */
int nagi_space_tie(struct nagi_space *space);

void nagi_space_end_if_unbound(struct nagi_space *space);

#endif

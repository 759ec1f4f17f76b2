/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the shadow that a task of Linux's is. */
#ifndef NAGI_JOB_LOOKUP_H
#define NAGI_JOB_LOOKUP_H

#include "linux-driver/job/shadow.h"

/* By its task, as that attaches. */
void nagi_index_shadow(struct nagi_shadow *shadow);
void nagi_unindex_shadow(struct nagi_shadow *shadow);

/*
 * Hold the RCU lock, which keeps the shadow and the LWK's memory, but not the shadow's space. The
 * mailbox is the thread's only as struct nagi_shadow says.
 */
struct nagi_shadow *nagi_shadow_of(const struct task_struct *task);

/* The same with a reference, for which it needs no lock. @task may be NULL. */
struct nagi_shadow *nagi_get_shadow_of(const struct task_struct *task);

#endif

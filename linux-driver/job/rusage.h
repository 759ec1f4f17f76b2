/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the LWK what a process has used beside its living threads. Callers have entered. */
#ifndef NAGI_JOB_RUSAGE_H
#define NAGI_JOB_RUSAGE_H

#include "linux-driver/job/shadow.h"

/* Tells Linux the peak of memory, or the LWK that clear_refs has reset it. */
void nagi_exchange_peak(struct nagi_space *space);

/* For the shadow's own task. */
void nagi_publish_peak(const struct nagi_shadow *shadow);
void nagi_publish_children(struct nagi_shadow *shadow);

/* It changes whenever the process reaps a child. */
static inline u64 nagi_time_of_children(void)
{
	return READ_ONCE(current->signal->cutime) + READ_ONCE(current->signal->cstime);
}

/* For these two, hold shadows_lock. */
void nagi_publish_other_threads(struct nagi_space *space, struct task_struct *member);

/* As nagi_dismiss_thread(), and the process's sums keep what the thread has used. */
unsigned int nagi_dismiss_keeping_usage(struct nagi_shadow *shadow);

#endif

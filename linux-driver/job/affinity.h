/* SPDX-License-Identifier: GPL-2.0 */
/* The affinity of a thread of another process, which may be in the middle of an exec. */
#ifndef NAGI_JOB_AFFINITY_H
#define NAGI_JOB_AFFINITY_H

#include "linux-driver/job/shadow.h"

/* For the calling shadow. -ESRCH: the thread is not on this LWK. */
int nagi_set_affinity(struct nagi_shadow *caller, pid_t tid, const struct nagi_cpu_mask *cpus);
int nagi_get_affinity(struct nagi_shadow *caller, pid_t tid, struct nagi_cpu_mask *cpus);

/* Leaves with the ticket of the caller's exec what its thread keeps, and has the new thread take
 * that up. */
int nagi_leave_to_ticket(struct nagi_shadow *shadow, struct nagi_space *ticket);
void nagi_inherit(struct nagi_shadow *shadow);

/*
 * Linux refuses a mask that has only the LWK's cores, for they are offline. It remembers those that
 * come with one of its own CPUs, and the thread then gets them, unless they are a card's.
 * Hold shadows_lock, or be the shadow's task as it attaches.
 */
void nagi_follow_affinity(struct nagi_shadow *shadow);
void nagi_ignore_affinity_so_far(struct nagi_shadow *shadow);

#endif

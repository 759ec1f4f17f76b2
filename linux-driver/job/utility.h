/* SPDX-License-Identifier: GPL-2.0 */
/* The driver's part in utility threads: see ihk/abi/utility.h. */
#ifndef NAGI_JOB_UTILITY_H
#define NAGI_JOB_UTILITY_H

#include "linux-driver/job/shadow.h"

/* Its task runs the thread's program, so the registers that the LWK has are stale. */
static inline bool nagi_is_away(const struct nagi_shadow *shadow)
{
	return shadow->request.operation == NAGI_RUN_ON_LINUX;
}

int nagi_utility_init(void);
void nagi_utility_exit(void);

/* These two are for the shadow's own task, before it answers. The caller has entered. */
long nagi_begin_utility(struct nagi_shadow *shadow, long result); /* Gives the answer. */
void nagi_come_back(struct nagi_shadow *shadow);

/* As the shadow is freed. */
void nagi_end_utility(struct nagi_shadow *shadow);

/* Has the thread woken by a core that has nothing else to do, if its job has one. */
void nagi_ring_quietly(struct nagi_shadow *shadow);

/* As a tracer lets the task go on. Hold its siglock. */
void nagi_recall_for_tracer(struct nagi_shadow *shadow);

/* Returns how many it has woken, or minus an errno. */
int nagi_wake_on_lwk(struct nagi_space *space, struct nagi_futex_wake wake);

/* If it is a utility thread's, puts Linux's facts in the place of the LWK's. It has attached. */
void nagi_describe_utility(const struct nagi_shadow *shadow, struct nagi_thread_facts *facts);

#endif

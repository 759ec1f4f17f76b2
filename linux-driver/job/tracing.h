/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stock ptrace traces the shadow, and so Linux keeps all its rules. The driver makes each stop the
 * thread's: stops.c lends the thread's registers to the stopped task, and takes over how the tracer
 * lets it go on, so that the proxy's own calls and instructions cause no stop. tracing.c causes
 * those that the program's would, and starts.c holds back a first stop until there is a program to
 * see.
 */
#ifndef NAGI_JOB_TRACING_H
#define NAGI_JOB_TRACING_H

#include "linux-driver/job/shadow.h"

int nagi_stops_init(void);
void nagi_stops_exit(void);

/* On return no tracer can reach the mailbox. The shadow's state says that it is gone. */
void nagi_end_stops(struct nagi_shadow *shadow);

/* For a signal that has just been queued. Hold the RCU lock. */
void nagi_end_call_before_signal(struct nagi_shadow *shadow);

/* Has the task notice the signals that it has put off. Hold its siglock. */
void nagi_recall_signals(struct nagi_shadow *shadow);

int nagi_starts_init(void);
void nagi_starts_exit(void);

/* The rest is for the shadow's own task. */

/* Around an exec of the proxy. The second is for one that has failed. */
void nagi_hide_exec(struct nagi_hidden_exec *exec);
void nagi_unhide_exec(struct nagi_hidden_exec *exec);

/* As it attaches. The caller has entered. */
void nagi_trace_from_start(struct nagi_shadow *shadow);

/* These return whether they have served the request, which otherwise goes to the proxy. */
bool nagi_show_start(struct nagi_shadow *shadow, long *result);
bool nagi_serve_for_tracer(struct nagi_shadow *shadow, long *result);

static inline bool nagi_concerns_tracer(u32 operation)
{
	return current->ptrace || (operation >= NAGI_SHOW_CALL && operation <= NAGI_SHOW_FAULT);
}

#endif

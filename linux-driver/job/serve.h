/* SPDX-License-Identifier: GPL-2.0 */
/* A shadow's loop. An LWK thread runs only while its shadow is in here: when Linux wants the
 * shadow, it first waits for the thread's next request, and leaves with that. */
#ifndef NAGI_JOB_SERVE_H
#define NAGI_JOB_SERVE_H

#include "linux-driver/job/shadow.h"

/* Answers the request that waits, and returns with the next one that is for the proxy. */
int nagi_shadow_serve(struct nagi_shadow *shadow, struct file *window, long result,
		      bool holds_signal);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The requests of a thread that the driver serves itself. */
#ifndef NAGI_JOB_REQUESTS_H
#define NAGI_JOB_REQUESTS_H

#include "linux-driver/job/shadow.h"

static inline bool nagi_concerns_driver(u32 operation)
{
	return operation >= NAGI_RESOLVE || operation == NAGI_CLONE;
}

/* Returns false if the request is for the proxy. */
bool nagi_serve_in_driver(struct nagi_shadow *shadow, struct file *window, long *result);

#endif

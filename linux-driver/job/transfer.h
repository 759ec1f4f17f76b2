/* SPDX-License-Identifier: GPL-2.0 */
/* Serves the usual read or write inside the driver, which saves the shadow two system calls. */
#ifndef NAGI_JOB_TRANSFER_H
#define NAGI_JOB_TRANSFER_H

#include "linux-driver/job/shadow.h"

/* Returns false, having done nothing, unless the NAGI_FORWARD that waits is such a call. */
bool nagi_transfer(const struct nagi_shadow *shadow, long *result);

#endif

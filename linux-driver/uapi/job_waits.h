/* SPDX-License-Identifier: GPL-2.0 */
/* The descriptor that gives samples of a job's waits: see ihk/abi/waits.h. */
#ifndef NAGI_UAPI_JOB_WAITS_H
#define NAGI_UAPI_JOB_WAITS_H

#include "linux-driver/job/space.h"

int nagi_watch_waits(struct nagi_space *ticket);

#endif

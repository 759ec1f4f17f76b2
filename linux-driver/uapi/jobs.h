/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_UAPI_JOBS_H
#define NAGI_UAPI_JOBS_H

#include "linux-driver/job/lwk.h"

/* The ioctls of type NAGI_JOB_IOCTL_TYPE. Keep @lwk alive meanwhile: it may wait for a second. */
long nagi_job_ioctl(struct nagi_lwk *lwk, unsigned int command, unsigned long argument);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The file of NAGI_WATCH_JOB, which reports a job's usage and its end. */
#ifndef NAGI_UAPI_JOB_WATCH_H
#define NAGI_UAPI_JOB_WATCH_H

#include "linux-driver/job/job.h"

/* Returns a descriptor. */
int nagi_job_watch(struct nagi_job *job);

#endif

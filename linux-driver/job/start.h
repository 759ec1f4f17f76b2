/* SPDX-License-Identifier: GPL-2.0 */
/* Hands out cores to jobs. */
#ifndef NAGI_JOB_START_H
#define NAGI_JOB_START_H

#include "linux-driver/job/job.h"

/* For the caller. Returns NULL for lack of memory. */
struct nagi_job *nagi_job_create(struct nagi_lwk *lwk, const struct nagi_job_request *request);

/* It may wait for a second. After success, call nagi_job_space_ended() once the job has its first
 * space. */
int nagi_job_start(struct nagi_job *job, struct nagi_job_request *request);

#endif

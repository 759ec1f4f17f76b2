/* SPDX-License-Identifier: GPL-2.0 */
/* What a job has used. Its cores are its own, so that is the growth of their counters. */
#ifndef NAGI_JOB_USAGE_H
#define NAGI_JOB_USAGE_H

#include "linux-driver/job/job.h"

/* Hold the LWK's lock, with the partition's memory in reach. */
void nagi_job_start_meters(struct nagi_job *job);
void nagi_job_sample(struct nagi_job *job);

#endif

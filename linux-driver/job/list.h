/* SPDX-License-Identifier: GPL-2.0 */
/* Describes the jobs that run. */
#ifndef NAGI_JOB_LIST_H
#define NAGI_JOB_LIST_H

#include "linux-driver/job/job.h"

/* Its first process's, or once that has ended, the oldest's that is left. Hold the LWK's lock. */
pid_t nagi_job_pid(const struct nagi_job *job);

/* Each job has a core of its own, so @jobs needs room for one on each. Returns their number. */
unsigned int nagi_list_jobs(struct nagi_lwk *lwk, struct nagi_job_status *jobs);

#endif

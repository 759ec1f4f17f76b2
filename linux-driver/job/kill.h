/* SPDX-License-Identifier: GPL-2.0 */
/* Kills processes of the LWK, with the reason on their standard error. */
#ifndef NAGI_JOB_KILL_H
#define NAGI_JOB_KILL_H

#include "linux-driver/job/shadow.h"

/* Hold the LWK's lock. */
void nagi_kill_jobs(struct nagi_lwk *lwk, const char *reason);

/* The same for one job. */
void nagi_kill_job(struct nagi_job *job, const char *reason);

/* Kills the largest process of the largest job, or else @space itself, and waits a little for its
 * memory. */
void nagi_relieve_shortage(struct nagi_space *space, bool only_its_own);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Kills processes of the LWK, with the reason on their standard error. */
#ifndef NAGI_JOB_KILL_H
#define NAGI_JOB_KILL_H

#include "linux-driver/job/shadow.h"

/* Hold the LWK's lock. */
void nagi_kill_jobs(struct nagi_lwk *lwk, const char *reason);

/* The same for one job. */
void nagi_kill_job(struct nagi_job *job, const char *reason);

#define NAGI_REASON_SIZE 320

/* These two may take half a second, and need no lock. */
void nagi_kill_space(struct nagi_space *space, const char *reason);
void nagi_tell_user(const char *fate, const char *reason); /* The caller's. */

/* Notes that it is to be killed for its memory. */
void nagi_mark_victim(struct nagi_space *space);

/* Whether that memory is still worth waiting for. */
bool nagi_is_dying(const struct nagi_space *space);

/* How strongly a process of that size asks to be killed, out of @total bytes, given its
 * oom_score_adj. */
s64 nagi_badness(const struct nagi_space *space, s64 size, s64 total);

#endif

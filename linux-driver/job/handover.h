/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A job could read all that the LWK maps, by speculative execution. So an instance belongs to one
 * user at a time, and is wiped when it changes hands.
 */
#ifndef NAGI_JOB_HANDOVER_H
#define NAGI_JOB_HANDOVER_H

#include "linux-driver/job/job.h"

void nagi_handover_start(struct nagi_lwk *lwk);

/* For an LWK that has stopped, before its quarantine is emptied. Hold its lock. */
void nagi_handover_stop(struct nagi_lwk *lwk);

/* Before a job starts. -EUSERS: another user has jobs there. Hold the LWK's lock. */
int nagi_hand_over(struct nagi_lwk *lwk, kuid_t uid);

/* For a task of the job that is new, or may have changed its ids. */
void nagi_note_credentials(struct nagi_job *job);

#endif

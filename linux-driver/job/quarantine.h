/* SPDX-License-Identifier: GPL-2.0 */
/* A frame that Linux has seen goes back to the LWK only when no I/O, pipe or device still holds it.
 */
#ifndef NAGI_JOB_QUARANTINE_H
#define NAGI_JOB_QUARANTINE_H

#include "linux-driver/job/job.h"

void nagi_quarantine_start(struct nagi_lwk *lwk);
void nagi_quarantine_stop(struct nagi_lwk *lwk);

/*
 * Takes the frames that are still held out of the batch, and gives them back later. Until then they
 * are on the job's account. It allocates nothing.
 */
void nagi_quarantine_sort(struct nagi_job *job, struct nagi_frames *batch);

/* Gives back now, through @core, what Linux has let go of. Returns whether there was any. */
bool nagi_quarantine_drain(struct nagi_lwk *lwk, unsigned int core);

/* While no job runs: what is still held leaves the LWK's direct map, and will come back as zeros.
 */
int nagi_quarantine_hide(struct nagi_lwk *lwk);
bool nagi_quarantine_hides_any(struct nagi_lwk *lwk);

/* Returns -1 if every core is busy. */
int nagi_find_idle_core(const struct nagi_lwk *lwk);

bool nagi_frame_is_held(u64 frame);

#endif

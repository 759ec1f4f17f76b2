/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Samples a job's waits for Linux, for mcexec --stats. All waits are added up, and one that takes
 * the sum past its next mark is sampled. So each place gets samples in proportion to its cost.
 */
#ifndef NAGI_JOB_WAITS_H
#define NAGI_JOB_WAITS_H

#include "ihk/abi/waits.h"
#include "linux-driver/job/shadow.h"

struct nagi_wait_meter {
	u64 sum_ns, mark_ns;
};

struct nagi_waits {
	spinlock_t meters_lock;
	struct nagi_wait_meter short_ones, long_ones;

	struct mutex lock; /* For the rest. */
	struct list_head queue;
	size_t queued_bytes;
	bool is_closed;
};

struct nagi_queued_sample {
	struct list_head link;
	size_t room;
	struct nagi_wait_sample sample;
	char rest[]; /* What follows it. */
};

/* -EBUSY unless @ticket is all that its job has, and the job's waits are not sampled yet. */
int nagi_start_sampling(struct nagi_space *ticket);

/* Drops the samples that are queued too. */
void nagi_stop_sampling(struct nagi_job *job);

/* Returns NULL if there is none. The job's `changed` tells of a new one. Free it with kvfree(). */
struct nagi_queued_sample *nagi_take_sample(struct nagi_job *job);

void nagi_count_wait(struct nagi_shadow *shadow, long result);

/* Before the answer to a request. The caller has not entered. */
static inline void nagi_note_wait(struct nagi_shadow *shadow, long result)
{
	if (unlikely(shadow->space->job->waits))
		nagi_count_wait(shadow, result);
}

#endif

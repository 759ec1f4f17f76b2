/* SPDX-License-Identifier: GPL-2.0 */
/* Far memory: Linux's pages, lent to a job for the LWK to page to. */
#ifndef NAGI_JOB_FAR_H
#define NAGI_JOB_FAR_H

#include <linux/list.h>
#include <linux/mutex.h>

struct nagi_job;
struct nagi_space;

struct nagi_far {
	struct mutex lock;
	u64 blocks_allowed;
	u64 blocks_taken;
	struct list_head pages;
};

void nagi_far_init(struct nagi_far *far, u64 bytes);

/* @obstacle is the errno that stopped an eviction. Returns whether it is worth another try. */
bool nagi_far_help(struct nagi_space *space, int obstacle);

/* For a job that has ended, before its cores go to another. */
void nagi_far_recall(struct nagi_job *job);

#endif

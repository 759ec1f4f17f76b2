/* SPDX-License-Identifier: GPL-2.0 */
/* A job owns its cores from NAGI_OPEN_JOB until the last of its address spaces has ended. */
#ifndef NAGI_JOB_JOB_H
#define NAGI_JOB_JOB_H

#include "ihk/abi/job.h"
#include "linux-driver/job/account.h"
#include "linux-driver/job/lwk.h"
#include "linux-driver/memory/far.h"

struct nagi_job {
	struct kref references;
	struct nagi_lwk *lwk;
	struct nagi_cpu_mask cores;
	unsigned int first_core; /* An index. */
	u64 flags;
	struct file *proxy;
	struct task_struct *first_process;
	kuid_t uid;
	struct nagi_account *account;
	atomic64_t cpu_ns;
	atomic_t watchers;
	wait_queue_head_t changed;
	struct nagi_far far;
	struct nagi_waits *waits; /* NULL unless they are sampled. Set before any thread runs. */

	/* Under the LWK's lock. */
	struct list_head link;
	unsigned int space_count;
	s64 size; /* In a shortage. */
	bool knows_that_it_waits;
	struct nagi_core_counters counters_before;
	struct nagi_call_counters calls_before;
	struct nagi_job_usage usage;
};

void nagi_job_put(struct nagi_job *job);
void nagi_job_space_ended(struct nagi_job *job);

#endif

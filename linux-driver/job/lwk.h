/* SPDX-License-Identifier: GPL-2.0 */
/* One boot of an LWK, with the jobs on it. */
#ifndef NAGI_JOB_LWK_H
#define NAGI_JOB_LWK_H

#include <linux/fsnotify_backend.h>
#include <linux/kref.h>
#include <linux/wait.h>

#include "linux-driver/base/user.h"
#include "linux-driver/job/perf/census.h"
#include "linux-driver/memory/quarantine.h"

struct nagi_job;

struct nagi_core_use {
	struct nagi_job *job; /* Under the LWK's lock. */
	unsigned int
		place; /* In an order in which cores that share a node or a cache are together. */
	unsigned int node;
	atomic64_t cpu_ns;
};

/* See tally.h. */
struct nagi_gauge {
	atomic64_t now;
	u64 peak;
};

/* See looks.h. */
struct nagi_lookout {
	struct fsnotify_group *group;
	struct fsnotify_mark mark;
	struct completion mark_is_free;
};

struct nagi_lwk {
	struct kref references;
	struct rcu_head rcu; /* For nagi_shadow_of(). */
	unsigned int instance;
	bool is_retiring; /* A page of the partition. A failure meanwhile is that page's. */
	wait_queue_head_t job_ended;
	struct nagi_core_use cores[NAGI_MAX_CPUS];

	struct mutex lock; /* For the next six. */
	bool closed;
	struct list_head jobs;
	struct list_head spaces;
	bool keeps_users_apart;
	nagi_user_t user;     /* Since it last changed hands. A job sets "several" with no lock. */
	nagi_user_t old_user; /* Of earlier boots, while their data has not been wiped. */

	bool is_frozen, has_come_to_rest; /* Changed under nagi_admin_lock. */
	wait_queue_head_t thawed;
	struct nagi_gauge resident, kernel_memory, threads;
	struct nagi_lookout lookout;

	struct nagi_census census;
	struct nagi_quarantine quarantine;
	struct nagi_link link; /* Last, for it ends in an array. */
};

extern struct workqueue_struct *nagi_workqueue;

int nagi_lwks_init(void);
void nagi_lwks_exit(void);

/* Returns NULL for lack of memory. */
struct nagi_lwk *nagi_lwk_create(struct nagi_run *run);
void nagi_lwk_put(struct nagi_lwk *lwk);

/* Makes NAGI_OPEN_JOB fail from now on. Gives -EBUSY, and changes nothing, if a job runs. */
int nagi_lwk_close(struct nagi_lwk *lwk);

#endif

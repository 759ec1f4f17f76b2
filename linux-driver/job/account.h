/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_JOB_ACCOUNT_H
#define NAGI_JOB_ACCOUNT_H

#include "linux-driver/job/lwk.h"

/* What a job has beside its address spaces. It outlives the job until nothing is pinned. */
struct nagi_account {
	atomic64_t pinned; /* Bytes in quarantine. */
	atomic64_t far;
	bool is_closed;

	/* Under nagi_budgets_lock. */
	struct list_head link;
	struct nagi_lwk *lwk; /* It may be gone, unless something is pinned. */
	kuid_t uid;
	struct mem_cgroup *cgroup;
};

/* One cgroup may have jobs on several instances, so these are the module's. */
extern struct mutex nagi_budgets_lock;
extern struct list_head nagi_accounts;

/* For the caller's user and cgroup. Returns NULL for lack of memory. */
struct nagi_account *nagi_account_open(struct nagi_lwk *lwk);
void nagi_account_close(struct nagi_account *account);

struct nagi_pinned {
	s64 own, others;
};
struct nagi_pinned nagi_pinned_by(const struct nagi_lwk *lwk, kuid_t uid);

/* Those that are closed, and have nothing pinned. Hold nagi_budgets_lock. */
void nagi_free_settled_accounts(void);

#endif

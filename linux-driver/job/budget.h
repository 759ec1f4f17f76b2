/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Holds the LWKs' processes to their cgroups' memory limits. A module cannot charge pages to a
 * cgroup, so it adds up what they have, and hands out what is left as allowances. A process asks
 * when its allowance is used up. A worker looks for what changes on Linux's side, and only reads
 * memory.
 */
#ifndef NAGI_JOB_BUDGET_H
#define NAGI_JOB_BUDGET_H

#include "linux-driver/job/space.h"

/* What a job has beside its address spaces. It outlives the job until nothing is pinned. */
struct nagi_account {
	atomic64_t pinned; /* Bytes in quarantine. */
	atomic64_t far;
	bool is_closed;

	/* Under the budgets' lock. */
	struct list_head link;
	const struct nagi_lwk *lwk; /* Only compared. */
	kuid_t uid;
	struct mem_cgroup *cgroup;
};

/* For the caller's user and cgroup. Returns NULL for lack of memory. */
struct nagi_account *nagi_account_open(const struct nagi_lwk *lwk);
void nagi_account_close(struct nagi_account *account);

struct nagi_pinned {
	s64 own, others;
};
struct nagi_pinned nagi_pinned_by(const struct nagi_lwk *lwk, kuid_t uid);

/* Once it is tied and paired, and before it runs. Before its twin ends. After that. */
void nagi_budget_join(struct nagi_space *space);
void nagi_budget_freeze(struct nagi_space *space);
void nagi_budget_leave(struct nagi_space *space);

/* For a space that cannot end meanwhile. */
bool nagi_budget_allows_fault(struct nagi_space *space);

/*
 * Raises the allowance, by @wanted too if that fits. If a limit is exceeded, it kills the largest
 * process under that limit instead, and waits a little.
 */
void nagi_budget_ask(struct nagi_space *space, s64 wanted);

void nagi_budgets_exit(void);

#endif

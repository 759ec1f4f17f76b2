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

/* Once it is tied and paired, and before it runs. Before it ends in the LWK. After that. */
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

/* Lowers the allowance by memory that has left the space, and still counts against its cgroup. */
void nagi_budget_spend(struct nagi_space *space, s64 bytes);

/* After an account is opened. The worker runs for as long as there is any. */
void nagi_budgets_start_review(void);
void nagi_budgets_exit(void);

#endif

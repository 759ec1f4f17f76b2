// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/budget.h"

#include "linux-driver/base/beat.h"
#include "linux-driver/job/limits.h"

#define STEPS_BETWEEN_REVIEWS 2

/* Without the lock, since the victim's standard error may be blocked. */
static void kill_victim(const struct nagi_headroom *headroom)
{
	if (headroom->victim) {
		nagi_kill_space(headroom->victim, headroom->reason);
		nagi_space_put(headroom->victim);
	}
}

/* A process that has just come under a limit asks at its next fault. @grant is for one that has. */
static void publish(struct nagi_space *space, const struct nagi_headroom *headroom, s64 grant)
{
	int token;
	struct nagi_space_record *record = nagi_enter_record(space, &token);

	if (record && (headroom->is_limited || space->budget.is_limited)) {
		if (!headroom->is_limited)
			WRITE_ONCE(record->allowance, NAGI_UNLIMITED);
		else if (grant || !space->budget.is_limited)
			WRITE_ONCE(record->allowance, nagi_charged(record) + grant);
		WRITE_ONCE(record->plenty, headroom->plenty);
		WRITE_ONCE(record->is_watched,
			   headroom->is_limited || (space->job->flags & NAGI_JOB_FAR_MEMORY));
	}
	WRITE_ONCE(space->budget.is_limited, headroom->is_limited);
	nagi_loans_limit_keeping(&space->mirror.loans,
				 headroom->is_limited ? headroom->kept : NAGI_UNLIMITED);
	nagi_leave(&space->lwk->link, token);
}

/* A process may be moved at any time. The job's account follows the process that moved last. */
static void find_cgroup(struct nagi_space *space)
{
	struct mem_cgroup *now = get_mem_cgroup_from_mm(space->mm);
	struct nagi_account *account = space->job->account;

	/* One that is exiting seems to be in the root, but its memory is not free yet. */
	if (space->budget.cgroup && !READ_ONCE(space->mm->owner)) {
		mem_cgroup_put(now);
		return;
	}
	if (now && now != space->budget.cgroup && account->cgroup == space->budget.cgroup) {
		css_get(&now->css);
		mem_cgroup_put(account->cgroup);
		account->cgroup = now;
	}
	mem_cgroup_put(space->budget.cgroup);
	space->budget.cgroup = now;
}

static void raise_allowance(struct nagi_space *space, s64 wanted, struct nagi_headroom *headroom)
{
	s64 grant;

	find_cgroup(space);
	nagi_check_limits(space->budget.cgroup, space, wanted, headroom);
	grant = headroom->plenty
			? clamp(headroom->spare / 8, (s64)NAGI_LARGE_STEP, headroom->plenty)
			: max(headroom->spare / 8, (s64)NAGI_SMALL_STEP);
	if (wanted <= headroom->spare)
		grant = max(grant, wanted + NAGI_SMALL_STEP);
	publish(space, headroom, headroom->is_exceeded ? 0 : grant);
}

void nagi_budget_ask(struct nagi_space *space, s64 wanted)
{
	struct nagi_headroom headroom = {};

	mutex_lock(&nagi_budgets_lock);
	if (space->budget.has_joined)
		raise_allowance(space, wanted, &headroom);
	mutex_unlock(&nagi_budgets_lock);
	kill_victim(&headroom);
	if (headroom.is_exceeded)
		schedule_timeout_killable(HZ / 50);
}

void nagi_budget_spend(struct nagi_space *space, s64 bytes)
{
	struct nagi_space_record *record;
	int token;

	if (bytes <= 0 || !READ_ONCE(space->budget.is_limited))
		return;
	mutex_lock(&nagi_budgets_lock);
	record = nagi_enter_record(space, &token);
	if (record && space->budget.is_limited)
		WRITE_ONCE(record->allowance, record->allowance - bytes);
	nagi_leave(&space->lwk->link, token);
	mutex_unlock(&nagi_budgets_lock);
}

bool nagi_budget_allows_fault(struct nagi_space *space)
{
	bool allows;
	int token;

	if (!READ_ONCE(space->budget.is_limited))
		return true;
	allows = !nagi_enter(&space->lwk->link, &token) ||
		 nagi_can_afford_fault(space->remote.record);
	nagi_leave(&space->lwk->link, token);
	return allows;
}

/* Its first fault gets it an allowance. A kill is left to that, or to the next review. */
void nagi_budget_join(struct nagi_space *space)
{
	struct nagi_headroom headroom = {};

	if (!space->remote.record)
		return;
	mutex_lock(&nagi_budgets_lock);
	list_add_tail(&space->budget.link, &nagi_budget_spaces);
	space->budget.has_joined = true;
	find_cgroup(space);
	headroom.is_limited = nagi_first_limited(space->budget.cgroup);
	publish(space, &headroom, 0);
	mutex_unlock(&nagi_budgets_lock);
}

/* A negative charge passes to another process only as the LWK's space ends, and must count until
 * then. */
void nagi_budget_freeze(struct nagi_space *space)
{
	struct nagi_space_record *record;
	int token;

	if (!space->budget.has_joined)
		return;
	mutex_lock(&nagi_budgets_lock);
	record = nagi_enter_record(space, &token);
	space->budget.charged = record ? min(nagi_charged(record), 0LL) : 0;
	space->budget.is_frozen = true;
	nagi_leave(&space->lwk->link, token);
	mutex_unlock(&nagi_budgets_lock);
}

void nagi_budget_leave(struct nagi_space *space)
{
	if (!space->budget.has_joined)
		return;
	mutex_lock(&nagi_budgets_lock);
	list_del(&space->budget.link);
	space->budget.has_joined = false;
	mem_cgroup_put(space->budget.cgroup);
	mutex_unlock(&nagi_budgets_lock);
}

/* Each cgroup once, up to the first that has a victim. */
static void review_spaces(struct nagi_headroom *headroom)
{
	struct nagi_space *space, *other;

	list_for_each_entry(space, &nagi_budget_spaces, budget.link) {
		find_cgroup(space);
		space->budget.is_reviewed = false;
	}
	list_for_each_entry(space, &nagi_budget_spaces, budget.link) {
		if (space->budget.is_reviewed || headroom->victim)
			continue;
		nagi_check_limits(space->budget.cgroup, NULL, 0, headroom);
		other = space;
		list_for_each_entry_from(other, &nagi_budget_spaces, budget.link)
		{
			if (other->budget.cgroup == space->budget.cgroup) {
				other->budget.is_reviewed = true;
				publish(other, headroom, 0);
			}
		}
	}
}

static void review(struct work_struct *work)
{
	struct nagi_headroom headroom = {};

	mutex_lock(&nagi_budgets_lock);
	nagi_free_settled_accounts();
	review_spaces(&headroom);
	if (!list_empty(&nagi_accounts))
		nagi_work_at_step(to_delayed_work(work), STEPS_BETWEEN_REVIEWS);
	mutex_unlock(&nagi_budgets_lock);
	kill_victim(&headroom);
}

static DECLARE_DELAYED_WORK(review_work, review);

void nagi_budgets_start_review(void)
{
	nagi_work_at_step(&review_work, STEPS_BETWEEN_REVIEWS);
}

void nagi_budgets_exit(void)
{
	cancel_delayed_work_sync(&review_work);
	nagi_free_settled_accounts();
	WARN_ON(!list_empty(&nagi_accounts));
}

// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/budget.h"

#include <linux/sizes.h>

#include "linux-driver/job/cgroup.h"
#include "linux-driver/job/kill.h"
#include "linux-driver/job/processor.h"
#include "linux-driver/job/quarantine.h"
#include "linux-driver/job/window.h"

#define REVIEW_INTERVAL (HZ / 10)

/* The least that an allowance grows by: near a limit, and while faults may take large pages. */
#define SMALL_STEP SZ_256K
#define LARGE_STEP SZ_4M

/* One cgroup may have jobs on several instances, so these are the module's. */
static DEFINE_MUTEX(budgets_lock);
static LIST_HEAD(spaces);
static LIST_HEAD(accounts);

#define for_each_member(space, outer)                                                              \
	list_for_each_entry(space, &spaces, budget.link)                                           \
		if (nagi_cgroup_contains(outer, space->budget.cgroup))

/* One cgroup with a limit, in bytes. */
struct survey {
	struct mem_cgroup *cgroup;
	s64 limit, on_lwk, on_linux;
	s64 promised; /* Allowances that are not used yet. */
	struct nagi_space *largest;
	s64 size_of_largest;
	bool has_dying;
};

/* What all the limits above a process leave. */
struct verdict {
	bool is_limited, is_exceeded;
	s64 spare, plenty;
	struct nagi_space *victim; /* With a reference. */
	char reason[NAGI_REASON_SIZE];
};

/* Call nagi_leave() in either case. */
static struct nagi_space_record *enter(struct nagi_space *space, int *token)
	__acquires(&space->lwk->users)
{
	return nagi_enter(space->lwk, token) && !space->budget.is_frozen ? space->record : NULL;
}

static bool is_worse(const struct survey *survey, const struct nagi_space *space, s64 size)
{
	return !survey->largest ||
	       nagi_badness(space, size, survey->limit) >
		       nagi_badness(survey->largest, survey->size_of_largest, survey->limit);
}

static void add_space(struct survey *survey, struct nagi_space *space, bool is_asker)
{
	int token;
	const struct nagi_space_record *record = enter(space, &token);

	if (record) {
		space->budget.charged = nagi_charged(record);
		if (space->budget.is_limited && !is_asker)
			survey->promised += max(record->allowance - space->budget.charged, 0LL);
		if (!READ_ONCE(space->is_doomed) && is_worse(survey, space, nagi_mapped(record))) {
			survey->size_of_largest = nagi_mapped(record);
			survey->largest = space;
		}
	}
	if (!READ_ONCE(space->lwk->dead))
		survey->on_lwk += space->budget.charged - space->budget.untouched;
	survey->has_dying |= nagi_is_dying(space);
	nagi_leave(space->lwk, token);
}

static struct survey survey_of(struct mem_cgroup *cgroup, const struct nagi_space *asker)
{
	struct survey survey = { cgroup, nagi_cgroup_limit(cgroup) };
	struct nagi_cgroup_usage usage = nagi_cgroup_usage(cgroup);
	struct nagi_account *account;
	struct nagi_space *space;

	for_each_member(space, cgroup) {
		add_space(&survey, space, space == asker);
		/* A proxy locks its files for silence, where Linux would have dropped them. */
		usage.locked -= PFN_PHYS(get_mm_counter(space->mm, MM_FILEPAGES));
	}
	survey.on_lwk = max(survey.on_lwk, 0LL);
	survey.on_linux = usage.anonymous + max(usage.locked, 0LL);
	list_for_each_entry(account, &accounts, link) {
		if (nagi_cgroup_contains(cgroup, account->cgroup)) {
			survey.on_lwk += atomic64_read(&account->pinned);
			survey.on_linux += atomic64_read(&account->far);
		}
	}
	return survey;
}

static s64 room_in(const struct survey *survey)
{
	return survey->limit - survey->on_lwk - survey->on_linux;
}

static void take_back_promises(struct survey *survey)
{
	struct nagi_space *space;
	int token;

	for_each_member(space, survey->cgroup) {
		struct nagi_space_record *record = enter(space, &token);

		if (record && space->budget.is_limited)
			WRITE_ONCE(record->allowance,
				   min(record->allowance, space->budget.charged));
		nagi_leave(space->lwk, token);
	}
	survey->promised = 0;
}

static s64 count_untouched(struct nagi_space *space)
{
	s64 bytes = 0;
	int token;

	down_read(&space->window_lock);
	if (nagi_enter(space->lwk, &token) && space->page_table)
		bytes = nagi_count_untouched(space->page_table);
	nagi_leave(space->lwk, token);
	up_read(&space->window_lock);
	return bytes;
}

/* One that does not compute now, or -1. */
static int undisturbed_core(struct nagi_lwk *lwk, struct nagi_space *asker)
{
	int token;
	const int idle = nagi_enter(lwk, &token) ? nagi_find_idle_core(lwk) : -1;

	nagi_leave(lwk, token);
	return idle < 0 && asker && asker->lwk == lwk ? nagi_quietest_core(asker) : idle;
}

/* Where no core is free to drop what was backed ahead and never touched, it just does not count. */
static void shed_quietly(struct nagi_space *space, struct nagi_space *asker)
{
	struct nagi_order order = { .command = NAGI_SHED };
	const int core = undisturbed_core(space->lwk, asker);

	if (core < 0) {
		space->budget.untouched = count_untouched(space);
		return;
	}
	nagi_space_call(space, core, &order);
	if (atomic64_read(&space->job->account->pinned))
		nagi_quarantine_drain(space->lwk, core);
}

/* Does all that can be done short of a kill. */
static void make_room(struct survey *survey, struct nagi_space *asker)
{
	struct nagi_order last_resort = { NAGI_SHED, 0, { true } };
	struct nagi_space *space;

	for_each_member(space, survey->cgroup)
		shed_quietly(space, asker);
	*survey = survey_of(survey->cgroup, asker);
	for_each_member(space, survey->cgroup)
		space->budget.untouched = 0;
	if (room_in(survey) >= 0)
		return;
	for_each_member(space, survey->cgroup)
		nagi_window_let_go(space, -1, 0, NAGI_GATE_OFFSET);
	for_each_member(space, survey->cgroup)
		nagi_space_call(space, -1, &last_resort);
	*survey = survey_of(survey->cgroup, asker);
}

static noinline void sentence(const struct survey *survey, struct verdict *verdict)
{
	char name[160];

	nagi_name_limit(survey->cgroup, name, sizeof(name));
	snprintf(
		verdict->reason, sizeof(verdict->reason),
		"its cgroup's memory limit of %lld MiB (%s) is exceeded: this process had %lld MiB, and the cgroup %lld MiB on the LWK and %lld MiB on Linux",
		survey->limit >> 20, name, survey->size_of_largest >> 20, survey->on_lwk >> 20,
		survey->on_linux >> 20);
	verdict->victim = survey->largest;
	kref_get(&verdict->victim->references);
	nagi_doom(verdict->victim);
}

static void judge(struct mem_cgroup *own, struct nagi_space *asker, s64 wanted,
		  struct verdict *verdict)
{
	*verdict = (struct verdict){ .spare = NAGI_UNLIMITED, .plenty = NAGI_UNLIMITED };
	for (struct mem_cgroup *cgroup = nagi_first_limited(own); cgroup && !verdict->is_exceeded;
	     cgroup = nagi_next_limited(cgroup)) {
		struct survey survey = survey_of(cgroup, asker);

		if (room_in(&survey) < survey.promised + wanted)
			take_back_promises(&survey);
		if (room_in(&survey) < 0 && !survey.has_dying)
			make_room(&survey, asker);
		verdict->is_limited = true;
		verdict->is_exceeded = room_in(&survey) < 0;
		verdict->spare = min(verdict->spare, room_in(&survey) - survey.promised);
		verdict->plenty = min(verdict->plenty, room_in(&survey) - survey.limit / 4);
		if (verdict->is_exceeded && !survey.has_dying && survey.largest)
			sentence(&survey, verdict);
	}
	if (verdict->plenty < LARGE_STEP)
		verdict->plenty = 0;
}

/* Without the lock, since the victim's standard error may be blocked. */
static void carry_out(const struct verdict *verdict)
{
	if (verdict->victim) {
		nagi_kill_space(verdict->victim, verdict->reason);
		nagi_space_put(verdict->victim);
	}
}

/* A process that has just come under a limit asks at its next fault. @grant is for one that has. */
static void publish(struct nagi_space *space, const struct verdict *verdict, s64 grant)
{
	int token;
	struct nagi_space_record *record = enter(space, &token);

	if (record && (verdict->is_limited || space->budget.is_limited)) {
		if (!verdict->is_limited)
			WRITE_ONCE(record->allowance, NAGI_UNLIMITED);
		else if (grant || !space->budget.is_limited)
			WRITE_ONCE(record->allowance, nagi_charged(record) + grant);
		WRITE_ONCE(record->plenty, verdict->plenty);
		WRITE_ONCE(record->is_watched,
			   verdict->is_limited || (space->job->flags & NAGI_JOB_FAR_MEMORY));
	}
	WRITE_ONCE(space->budget.is_limited, verdict->is_limited);
	nagi_leave(space->lwk, token);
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

static void raise_allowance(struct nagi_space *space, s64 wanted, struct verdict *verdict)
{
	s64 grant;

	find_cgroup(space);
	judge(space->budget.cgroup, space, wanted, verdict);
	grant = verdict->plenty ? clamp(verdict->spare / 8, (s64)LARGE_STEP, verdict->plenty)
				: max(verdict->spare / 8, (s64)SMALL_STEP);
	if (wanted <= verdict->spare)
		grant = max(grant, wanted + SMALL_STEP);
	publish(space, verdict, verdict->is_exceeded ? 0 : grant);
}

void nagi_budget_ask(struct nagi_space *space, s64 wanted)
{
	struct verdict verdict = {};

	mutex_lock(&budgets_lock);
	if (space->budget.has_joined)
		raise_allowance(space, wanted, &verdict);
	mutex_unlock(&budgets_lock);
	carry_out(&verdict);
	if (verdict.is_exceeded)
		schedule_timeout_killable(HZ / 50);
}

bool nagi_budget_allows_fault(struct nagi_space *space)
{
	bool allows;
	int token;

	if (!READ_ONCE(space->budget.is_limited))
		return true;
	allows = !nagi_enter(space->lwk, &token) || nagi_can_afford_fault(space->record);
	nagi_leave(space->lwk, token);
	return allows;
}

/* Its first fault gets it an allowance. A kill is left to that, or to the next review. */
void nagi_budget_join(struct nagi_space *space)
{
	struct verdict verdict = {};

	if (!space->record)
		return;
	mutex_lock(&budgets_lock);
	list_add_tail(&space->budget.link, &spaces);
	space->budget.has_joined = true;
	find_cgroup(space);
	verdict.is_limited = nagi_first_limited(space->budget.cgroup);
	publish(space, &verdict, 0);
	mutex_unlock(&budgets_lock);
}

/* A negative charge passes to another process only as the twin ends, and must count until then. */
void nagi_budget_freeze(struct nagi_space *space)
{
	struct nagi_space_record *record;
	int token;

	if (!space->budget.has_joined)
		return;
	mutex_lock(&budgets_lock);
	record = enter(space, &token);
	space->budget.charged = record ? min(nagi_charged(record), 0LL) : 0;
	space->budget.is_frozen = true;
	nagi_leave(space->lwk, token);
	mutex_unlock(&budgets_lock);
}

void nagi_budget_leave(struct nagi_space *space)
{
	if (!space->budget.has_joined)
		return;
	mutex_lock(&budgets_lock);
	list_del(&space->budget.link);
	space->budget.has_joined = false;
	mem_cgroup_put(space->budget.cgroup);
	mutex_unlock(&budgets_lock);
}

/* Each cgroup once, up to the first that has a victim. */
static void review_spaces(struct verdict *verdict)
{
	struct nagi_space *space, *other;

	list_for_each_entry(space, &spaces, budget.link) {
		find_cgroup(space);
		space->budget.is_reviewed = false;
	}
	list_for_each_entry(space, &spaces, budget.link) {
		if (space->budget.is_reviewed || verdict->victim)
			continue;
		judge(space->budget.cgroup, NULL, 0, verdict);
		other = space;
		list_for_each_entry_from(other, &spaces, budget.link)
		{
			if (other->budget.cgroup == space->budget.cgroup) {
				other->budget.is_reviewed = true;
				publish(other, verdict, 0);
			}
		}
	}
}

static void free_settled_accounts(void)
{
	struct nagi_account *account, *next;

	list_for_each_entry_safe(account, next, &accounts, link) {
		if (smp_load_acquire(&account->is_closed) && !atomic64_read(&account->pinned)) {
			list_del(&account->link);
			mem_cgroup_put(account->cgroup);
			kvfree(account);
		}
	}
}

static void review(struct work_struct *work)
{
	struct verdict verdict = {};

	mutex_lock(&budgets_lock);
	free_settled_accounts();
	review_spaces(&verdict);
	if (!list_empty(&accounts))
		queue_delayed_work(nagi_workqueue, to_delayed_work(work), REVIEW_INTERVAL);
	mutex_unlock(&budgets_lock);
	carry_out(&verdict);
}

static DECLARE_DELAYED_WORK(review_work, review);

struct nagi_account *nagi_account_open(const struct nagi_lwk *lwk)
{
	struct nagi_account *account = nagi_zalloc_charged(sizeof(*account));

	if (!account)
		return NULL;
	account->lwk = lwk;
	account->uid = current_uid();
	account->cgroup = get_mem_cgroup_from_mm(current->mm);
	mutex_lock(&budgets_lock);
	list_add(&account->link, &accounts);
	queue_delayed_work(nagi_workqueue, &review_work, REVIEW_INTERVAL);
	mutex_unlock(&budgets_lock);
	return account;
}

void nagi_account_close(struct nagi_account *account)
{
	smp_store_release(&account->is_closed, true);
}

struct nagi_pinned nagi_pinned_by(const struct nagi_lwk *lwk, kuid_t uid)
{
	struct nagi_pinned pinned = {};
	struct nagi_account *account;

	mutex_lock(&budgets_lock);
	list_for_each_entry(account, &accounts, link) {
		if (account->lwk == lwk)
			*(uid_eq(account->uid, uid) ? &pinned.own : &pinned.others) +=
				atomic64_read(&account->pinned);
	}
	mutex_unlock(&budgets_lock);
	return pinned;
}

void nagi_budgets_exit(void)
{
	cancel_delayed_work_sync(&review_work);
	free_settled_accounts();
	WARN_ON(!list_empty(&accounts));
}

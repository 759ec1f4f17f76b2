// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/limits.h"

LIST_HEAD(nagi_budget_spaces);

#define for_each_member(space, outer)                                                              \
	list_for_each_entry(space, &nagi_budget_spaces, budget.link)                               \
		if (nagi_cgroup_contains(outer, space->budget.cgroup))

/* One cgroup with a limit, in bytes. */
struct survey {
	struct mem_cgroup *cgroup;
	s64 limit, on_lwk, on_linux;
	s64 promised; /* Allowances that are not used yet. */
	struct nagi_space *largest;
	s64 size_of_largest;
	unsigned int space_count;
	bool has_dying;
};

static bool is_worse(const struct survey *survey, const struct nagi_space *space, s64 size)
{
	return !survey->largest ||
	       nagi_badness(space, size, survey->limit) >
		       nagi_badness(survey->largest, survey->size_of_largest, survey->limit);
}

static void add_space(struct survey *survey, struct nagi_space *space, bool is_asker)
{
	int token;
	const struct nagi_space_record *record = nagi_enter_record(space, &token);

	if (record) {
		space->budget.charged = nagi_charged(record);
		if (space->budget.is_limited && !is_asker)
			survey->promised += max(record->allowance - space->budget.charged, 0LL);
		if (!READ_ONCE(space->is_victim) && is_worse(survey, space, nagi_mapped(record))) {
			survey->size_of_largest = nagi_mapped(record);
			survey->largest = space;
		}
	}
	if (!READ_ONCE(space->lwk->link.dead))
		survey->on_lwk += space->budget.charged - space->budget.untouched;
	survey->space_count++;
	survey->has_dying |= nagi_is_dying(space);
	nagi_leave(&space->lwk->link, token);
}

static struct survey survey_of(struct mem_cgroup *cgroup, const struct nagi_space *asker)
{
	struct survey survey = { cgroup, nagi_cgroup_limit(cgroup) };
	struct nagi_cgroup_usage usage = nagi_cgroup_usage(cgroup);
	struct nagi_account *account;
	struct nagi_space *space;

	for_each_member(space, cgroup)
		add_space(&survey, space, space == asker);
	survey.on_lwk = max(survey.on_lwk, 0LL);
	survey.on_linux = usage.anonymous + usage.locked;
	list_for_each_entry(account, &nagi_accounts, link) {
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
		struct nagi_space_record *record = nagi_enter_record(space, &token);

		if (record && space->budget.is_limited)
			WRITE_ONCE(record->allowance,
				   min(record->allowance, space->budget.charged));
		nagi_leave(&space->lwk->link, token);
	}
	survey->promised = 0;
}

/* One that does not compute now, or -1. */
static int undisturbed_core(struct nagi_lwk *lwk, struct nagi_space *asker)
{
	int token;
	const int idle = nagi_enter(&lwk->link, &token) ? nagi_find_idle_core(&lwk->link) : -1;

	nagi_leave(&lwk->link, token);
	return idle < 0 && asker && asker->lwk == lwk ? nagi_quietest_core(&asker->remote) : idle;
}

/* Where no core is free to drop what was backed ahead and never touched, it just does not count. */
static void shed_quietly(struct nagi_space *space, struct nagi_space *asker)
{
	struct nagi_order order = { .command = NAGI_SHED };
	const int core = undisturbed_core(space->lwk, asker);

	if (core < 0)
		space->budget.untouched = nagi_window_untouched(&space->window);
	else
		nagi_remote_call(&space->remote, core, &order);
}

/* Linux does not tell when it lets go of a page, and the job that pinned it may have ended. */
static void review_pins(struct mem_cgroup *cgroup, struct nagi_space *asker)
{
	const struct nagi_lwk *reviewed = NULL;
	struct nagi_account *account;
	int core;

	list_for_each_entry(account, &nagi_accounts, link) {
		if (account->lwk == reviewed || !atomic64_read(&account->pinned) ||
		    !nagi_cgroup_contains(cgroup, account->cgroup))
			continue;
		core = undisturbed_core(account->lwk, asker);
		if (core < 0)
			nagi_quarantine_recount(&account->lwk->quarantine);
		else
			nagi_quarantine_drain(&account->lwk->quarantine, core);
		reviewed = account->lwk;
	}
}

/* Does all that can be done short of a kill. */
static void make_room(struct survey *survey, struct nagi_space *asker)
{
	struct nagi_order last_resort = { NAGI_SHED, 0, { true } };
	struct nagi_space *space;

	for_each_member(space, survey->cgroup)
		shed_quietly(space, asker);
	review_pins(survey->cgroup, asker);
	*survey = survey_of(survey->cgroup, asker);
	for_each_member(space, survey->cgroup)
		space->budget.untouched = 0;
	if (room_in(survey) >= 0)
		return;
	for_each_member(space, survey->cgroup)
		nagi_window_let_go(&space->window, -1, 0, NAGI_GATE_OFFSET);
	for_each_member(space, survey->cgroup)
		nagi_remote_call(&space->remote, -1, &last_resort);
	*survey = survey_of(survey->cgroup, asker);
}

static noinline void choose_victim(const struct survey *survey, struct nagi_headroom *headroom)
{
	char name[160];

	nagi_name_limit(survey->cgroup, name, sizeof(name));
	snprintf(
		headroom->reason, sizeof(headroom->reason),
		"its cgroup's memory limit of %lld MiB (%s) is exceeded: this process had %lld MiB, and the cgroup %lld MiB on the LWK and %lld MiB on Linux",
		survey->limit >> 20, name, survey->size_of_largest >> 20, survey->on_lwk >> 20,
		survey->on_linux >> 20);
	headroom->victim = survey->largest;
	kref_get(&headroom->victim->references);
	nagi_mark_victim(headroom->victim);
}

void nagi_check_limits(struct mem_cgroup *own, struct nagi_space *asker, s64 wanted,
		       struct nagi_headroom *headroom)
{
	*headroom = (struct nagi_headroom){ .spare = NAGI_UNLIMITED,
					    .plenty = NAGI_UNLIMITED,
					    .kept = NAGI_UNLIMITED };
	for (struct mem_cgroup *cgroup = nagi_first_limited(own); cgroup && !headroom->is_exceeded;
	     cgroup = nagi_next_limited(cgroup)) {
		struct survey survey = survey_of(cgroup, asker);

		if (room_in(&survey) < survey.promised + wanted)
			take_back_promises(&survey);
		if (room_in(&survey) < 0 && !survey.has_dying)
			make_room(&survey, asker);
		headroom->is_limited = true;
		headroom->is_exceeded = room_in(&survey) < 0;
		headroom->spare = min(headroom->spare, room_in(&survey) - survey.promised);
		headroom->plenty = min(headroom->plenty, room_in(&survey) - survey.limit / 4);
		headroom->kept = min(headroom->kept, (survey.limit - survey.on_linux) / 4 /
							     max(survey.space_count, 1U));
		if (headroom->is_exceeded && !survey.has_dying && survey.largest)
			choose_victim(&survey, headroom);
	}
	if (headroom->plenty < NAGI_LARGE_STEP)
		headroom->plenty = 0;
}

// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/perf/census.h"

#include <linux/perf_event.h>

#include "linux-driver/job/shadow.h"

void nagi_census_init(struct nagi_census *census)
{
	mutex_init(&census->lock);
	INIT_LIST_HEAD(&census->members);
}

static struct perf_event *open_event(const struct nagi_counter_wish *wish, struct task_struct *task)
{
	struct perf_event_attr attributes = { .type = wish->type,
					      .size = sizeof(attributes),
					      .config = wish->config,
					      .disabled = !!wish->is_disabled,
					      .pinned = !!wish->is_pinned,
					      .exclude_user = !!wish->excludes_program,
					      .exclude_kernel = !!wish->excludes_kernel };

	return perf_event_create_kernel_counter(&attributes, -1, task, NULL, NULL);
}

static u64 count_of(struct perf_event *event)
{
	u64 enabled_ns, running_ns;

	return event ? perf_event_read_value(event, &enabled_ns, &running_ns) : 0;
}

/* A task that is ending takes no event, and needs none. */
void nagi_join_census(struct nagi_shadow *shadow)
{
	struct nagi_census *census = &shadow->space->lwk->census;
	struct nagi_census_member *member = &shadow->census_member;

	if (!READ_ONCE(census->size))
		return;
	mutex_lock(&census->lock);
	if (census->size && list_empty(&member->link)) {
		list_add(&member->link, &census->members);
		for (unsigned int index = 0; index < census->size; index++) {
			struct perf_event *event =
				open_event(&census->wishes[index], shadow->endpoint.task);

			member->events[index] = IS_ERR(event) ? NULL : event;
		}
	}
	mutex_unlock(&census->lock);
}

static void remove_member(struct nagi_census *census, struct nagi_census_member *member)
{
	lockdep_assert_held(&census->lock);
	for (unsigned int index = 0; index < census->size; index++) {
		census->counts_of_ended[index] += count_of(member->events[index]);
		if (member->events[index])
			perf_event_release_kernel(member->events[index]);
		member->events[index] = NULL;
	}
	list_del_init_careful(&member->link);
}

void nagi_leave_census(struct nagi_shadow *shadow)
{
	struct nagi_census *census = &shadow->space->lwk->census;

	if (list_empty_careful(&shadow->census_member.link))
		return;
	mutex_lock(&census->lock);
	if (!list_empty(&shadow->census_member.link))
		remove_member(census, &shadow->census_member);
	mutex_unlock(&census->lock);
}

static void enlist_all(struct nagi_lwk *lwk)
{
	struct nagi_shadow *shadow;
	struct nagi_space *space;

	mutex_lock(&lwk->lock);
	list_for_each_entry(space, &lwk->spaces, link) {
		mutex_lock(&space->shadows_lock);
		list_for_each_entry(shadow, &space->shadows, link) {
			if (nagi_task_in_space(shadow))
				nagi_join_census(shadow);
		}
		mutex_unlock(&space->shadows_lock);
	}
	mutex_unlock(&lwk->lock);
}

int nagi_census_set(struct nagi_lwk *lwk, const struct nagi_counter_wish *wishes, unsigned int size,
		    struct nagi_refusal *why)
{
	struct nagi_census *census = &lwk->census;
	struct nagi_census_member *member, *next;

	for (unsigned int index = 0; index < size; index++) {
		struct perf_event *trial = open_event(&wishes[index], current);

		if (IS_ERR(trial))
			return nagi_refuse(why, PTR_ERR(trial),
					   "Linux cannot count event %#llx on this processor",
					   wishes[index].config);
		perf_event_release_kernel(trial);
	}
	mutex_lock(&census->lock);
	list_for_each_entry_safe(member, next, &census->members, link)
		remove_member(census, member);
	memset(census->counts_of_ended, 0, sizeof(census->counts_of_ended));
	for (unsigned int index = 0; index < size; index++)
		census->wishes[index] = wishes[index];
	WRITE_ONCE(census->size, size);
	mutex_unlock(&census->lock);
	smp_mb(); /* Either a new shadow finds the size, or we find its task. */
	enlist_all(lwk);
	return 0;
}

void nagi_census_enable(struct nagi_census *census, bool is_enabled)
{
	struct nagi_census_member *member;

	mutex_lock(&census->lock);
	for (unsigned int index = 0; index < census->size; index++) {
		census->wishes[index].is_disabled = !is_enabled;
		list_for_each_entry(member, &census->members, link) {
			if (member->events[index])
				(is_enabled ? perf_event_enable
					    : perf_event_disable)(member->events[index]);
		}
	}
	mutex_unlock(&census->lock);
}

void nagi_census_read(struct nagi_census *census, u64 *counts)
{
	struct nagi_census_member *member;

	mutex_lock(&census->lock);
	for (unsigned int index = 0; index < census->size; index++) {
		counts[index] = census->counts_of_ended[index];
		list_for_each_entry(member, &census->members, link)
			counts[index] += count_of(member->events[index]);
	}
	mutex_unlock(&census->lock);
}

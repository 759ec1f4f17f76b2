/* SPDX-License-Identifier: GPL-2.0 */
/* Linux's perf events on a shadow: finding and reading them, and keeping them from sampling it. */
#ifndef NAGI_JOB_PERF_EVENTS_H
#define NAGI_JOB_PERF_EVENTS_H

#include "linux-driver/base/compat.h"
#include "linux-driver/job/perf/state.h"

/* It stays true once a task has had an event. */
static inline bool nagi_may_have_events(const struct task_struct *task)
{
	for (int index = 0; index < NAGI_PERF_CONTEXTS; index++) {
		if (rcu_access_pointer(nagi_perf_context(task, index)))
			return true;
	}
	return false;
}

/* It changes as an event comes, goes, is enabled or disabled, or gets a period. Zero for none. */
u64 nagi_signature_of_events(const struct task_struct *task);

/* The rest is for the shadow's own task. This leaves the dials as they were if memory is short. */
void nagi_update_dials(struct nagi_meter_state *meter);

/* With interrupts off, and the event's context locked. */
typedef void nagi_event_visitor(struct perf_event *event, struct nagi_dial *dial, void *data);
void nagi_visit_events(struct nagi_meter_state *meter, nagi_event_visitor *visit, void *data);

/* Before an exec, after which Linux itself may run the program. The next visit undoes it. */
void nagi_return_events(struct nagi_meter_state *meter);

/* For any task, once the shadow is gone. */
void nagi_free_dials(struct nagi_meter_state *meter);

/* These are for a visitor. */
struct nagi_reading nagi_read_event(struct perf_event *event);
void nagi_restrain_event(struct perf_event *event, struct nagi_dial *dial);
bool nagi_program_may_read(struct perf_event *event, const struct nagi_dial *dial);

static inline bool nagi_event_is_enabled(const struct perf_event *event)
{
	const struct perf_event *leader = READ_ONCE(event->group_leader);

	return READ_ONCE(event->state) > PERF_EVENT_STATE_OFF && !event->pending_disable &&
	       READ_ONCE(leader->state) > PERF_EVENT_STATE_OFF && !leader->pending_disable;
}

/* The one that has the descriptor, if @event is inherited. */
static inline const struct perf_event *nagi_original_event(const struct perf_event *event)
{
	return READ_ONCE(event->parent) ?: event;
}

#endif

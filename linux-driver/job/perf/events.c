// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/perf/events.h"

#include <linux/bsearch.h>
#include <linux/hash.h>
#include <linux/sched/clock.h>
#include <linux/sort.h>

#include "linux-driver/base/failure.h"

/* In nanoseconds or events: more than a shadow will use between two visits. */
#define FAR_OFF BIT_ULL(46)

/*
 * One with a context for its handler belongs to another part of Linux, such as KVM. Older kernels
 * take none of their own events for software.
 */
static enum nagi_event_kind kind_of(struct perf_event *event)
{
	const u32 type = nagi_asked_type(nagi_original_event(event));

	if (event->overflow_handler_context || type == PERF_TYPE_BREAKPOINT ||
	    type == PERF_TYPE_TRACEPOINT)
		return NAGI_EVENT_FOREIGN;
	if (type != PERF_TYPE_SOFTWARE)
		return is_software_event(event) || event->attr.exclude_host ? NAGI_EVENT_FOREIGN
									    : NAGI_EVENT_HARDWARE;
	switch (event->attr.config) {
	case PERF_COUNT_SW_CPU_CLOCK:
	case PERF_COUNT_SW_TASK_CLOCK:
		return NAGI_EVENT_CLOCK;
	case PERF_COUNT_SW_PAGE_FAULTS:
		return NAGI_EVENT_FAULTS;
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
		return NAGI_EVENT_MINOR_FAULTS;
	case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
		return NAGI_EVENT_MAJOR_FAULTS;
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
		return NAGI_EVENT_SWITCHES;
	case PERF_COUNT_SW_CPU_MIGRATIONS:
		return NAGI_EVENT_MIGRATIONS;
	default:
		return NAGI_EVENT_SILENT;
	}
}

/* Returns how many there are, which may be more than there is room for. */
static unsigned int list_events(const struct task_struct *task, struct nagi_dial *dials,
				unsigned int room, u64 *signature)
{
	unsigned int count = 0;
	u64 hash = 0;

	rcu_read_lock();
	for (int index = 0; index < NAGI_PERF_CONTEXTS; index++) {
		struct perf_event_context *context =
			rcu_dereference(nagi_perf_context(task, index));
		struct perf_event *event;

		if (!context)
			continue;
		list_for_each_entry_rcu(event, &context->event_list, event_entry)
		{
			const enum nagi_event_kind kind = kind_of(event);

			if (kind == NAGI_EVENT_FOREIGN)
				continue;
			hash = (hash + 2 * event->id + nagi_event_is_enabled(event)) *
			       GOLDEN_RATIO_64;
			hash = (hash + event->attr.sample_period) * GOLDEN_RATIO_64;
			if (count++ < room)
				dials[count - 1] = (struct nagi_dial){ event->id, kind };
		}
	}
	rcu_read_unlock();
	*signature = count ? hash | BIT_ULL(63) : 0;
	return count;
}

u64 nagi_signature_of_events(const struct task_struct *task)
{
	u64 signature;

	list_events(task, NULL, 0, &signature);
	return signature;
}

static int compare_ids(const void *one, const void *other)
{
	const u64 first = *(const u64 *)one, second = *(const u64 *)other;

	static_assert(offsetof(struct nagi_dial, id) == 0);
	return (first > second) - (first < second);
}

static struct nagi_dial *find_dial(const struct nagi_meter_state *meter, u64 id)
{
	return bsearch(&id, meter->dials, meter->dial_count, sizeof(*meter->dials), compare_ids);
}

void nagi_free_dials(struct nagi_meter_state *meter)
{
	for (unsigned int index = 0; index < meter->dial_count; index++) {
		if (meter->dials[index].page)
			unpin_user_page(meter->dials[index].page);
	}
	kvfree(meter->dials);
}

/*
 * Between two tasks whose events are inherited alike, Linux's scheduler exchanges the contexts
 * unless one is pinned. With interrupts off that cannot happen to the caller.
 */
static struct perf_event_context *own_context(int index)
{
	lockdep_assert_irqs_disabled();
	return rcu_dereference_sched(nagi_perf_context(current, index));
}

static void pin_contexts(struct nagi_meter_state *meter, bool is_wanted)
{
	local_irq_disable();
	for (int index = 0; index < NAGI_PERF_CONTEXTS; index++) {
		struct perf_event_context *context = own_context(index);

		if (context && is_wanted != !!(meter->pinned & BIT(index))) {
			raw_spin_lock(&context->lock);
			context->pin_count += is_wanted ? 1 : -1;
			meter->pinned ^= BIT(index);
			raw_spin_unlock(&context->lock);
		}
	}
	local_irq_enable();
}

void nagi_update_dials(struct nagi_meter_state *meter)
{
	struct nagi_dial *dials = NULL;
	unsigned int room, count;
	u64 signature;

	room = list_events(current, NULL, 0, &signature);
	pin_contexts(meter, room);
	if (signature == meter->signature)
		return;
	if (room) {
		dials = nagi_zalloc_charged(array_size(room, sizeof(*dials)));
		if (!dials)
			return;
	}
	count = list_events(current, dials, room, &signature);
	if (count > room) {
		count = room;
		signature = ~signature; /* The next update finds the rest. */
	}
	sort(dials, count, sizeof(*dials), compare_ids, NULL);
	for (unsigned int index = 0; index < count; index++) {
		struct nagi_dial *known = find_dial(meter, dials[index].id);

		if (known) {
			dials[index] = *known;
			known->page = NULL;
		}
	}
	nagi_free_dials(meter);
	meter->dials = dials;
	meter->dial_count = count;
	WRITE_ONCE(meter->signature, signature);
}

void nagi_visit_events(struct nagi_meter_state *meter, nagi_event_visitor *visit, void *data)
{
	local_irq_disable();
	for (int index = 0; index < NAGI_PERF_CONTEXTS; index++) {
		struct perf_event_context *context = own_context(index);
		struct perf_event *event;

		if (!context)
			continue;
		raw_spin_lock(&context->lock);
		list_for_each_entry(event, &context->event_list, event_entry) {
			struct nagi_dial *dial = find_dial(meter, event->id);

			if (dial)
				visit(event, dial, data);
		}
		raw_spin_unlock(&context->lock);
	}
	local_irq_enable();
}

struct nagi_reading nagi_read_event(struct perf_event *event)
{
	const struct perf_event_context *context = event->ctx;
	const bool is_enabled = event->state > PERF_EVENT_STATE_OFF &&
				event->group_leader->state > PERF_EVENT_STATE_OFF;
	const bool is_active = event->state == PERF_EVENT_STATE_ACTIVE;
	const u64 unbooked_ns =
		context->is_active ? local_clock() + nagi_time_offset(context) - event->tstamp : 0;

	if (is_active)
		event->pmu->read(event);
	return (struct nagi_reading){ local64_read(&event->count),
				      event->total_time_enabled + (is_enabled ? unbooked_ns : 0),
				      event->total_time_running + (is_active ? unbooked_ns : 0) };
}

/* Linux keeps what is left of the period while the shadow is off its CPU. */
static void set_next_sample(struct perf_event *event, enum nagi_event_kind kind, u64 distance)
{
	struct hrtimer *timer = &event->hw.hrtimer;

	if (!is_sampling_event(event))
		return;
	if (kind != NAGI_EVENT_CLOCK || !hrtimer_is_queued(timer))
		local64_set(&event->hw.period_left, distance);
	else if (abs(hrtimer_get_remaining(timer) - (s64)distance) > FAR_OFF / 2)
		hrtimer_start(timer, distance, HRTIMER_MODE_REL_PINNED_HARD);
}

/* At a frequency, Linux's tick would drop a distance that is far beyond the period that it knows.
 */
static void set_period(struct perf_event *event, const struct nagi_dial *dial, u64 period)
{
	if (dial->kind == NAGI_EVENT_HARDWARE && event->attr.freq)
		event->hw.sample_period = period;
}

/*
 * Linux starts a software event again whenever the shadow gets a CPU. Its page of a hardware event
 * tells of the counter on that CPU, which must not tempt the program.
 */
void nagi_restrain_event(struct perf_event *event, struct nagi_dial *dial)
{
	set_period(event, dial, FAR_OFF);
	if (dial->kind == NAGI_EVENT_CLOCK || dial->kind == NAGI_EVENT_HARDWARE)
		set_next_sample(event, dial->kind, FAR_OFF);
	else if (dial->kind != NAGI_EVENT_SILENT && event->state == PERF_EVENT_STATE_ACTIVE)
		event->pmu->stop(event, 0);
	if (dial->kind == NAGI_EVENT_HARDWARE && event->hw.flags & PERF_EVENT_FLAG_USER_READ_CNT) {
		event->hw.flags &= ~PERF_EVENT_FLAG_USER_READ_CNT;
		dial->offers_reading = true;
	}
}

/* The administrator may forbid it at any time, and the event then has no index. */
bool nagi_program_may_read(struct perf_event *event, const struct nagi_dial *dial)
{
	bool has_index;

	if (!dial->offers_reading)
		return false;
	event->hw.flags |= PERF_EVENT_FLAG_USER_READ_CNT;
	has_index = event->pmu->event_idx(event);
	event->hw.flags &= ~PERF_EVENT_FLAG_USER_READ_CNT;
	return has_index;
}

static void return_event(struct perf_event *event, struct nagi_dial *dial, void *unused)
{
	set_period(event, dial, dial->period);
	if (dial->kind == NAGI_EVENT_CLOCK || dial->kind == NAGI_EVENT_HARDWARE)
		set_next_sample(event, dial->kind, min(event->hw.sample_period, FAR_OFF));
	else if (dial->kind != NAGI_EVENT_SILENT && event->state == PERF_EVENT_STATE_ACTIVE)
		event->pmu->start(event, 0);
	if (dial->offers_reading)
		event->hw.flags |= PERF_EVENT_FLAG_USER_READ_CNT;
}

void nagi_return_events(struct nagi_meter_state *meter)
{
	nagi_visit_events(meter, return_event, NULL);
	pin_contexts(meter, false);
}

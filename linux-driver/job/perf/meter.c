// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/perf/meter.h"

#include <linux/delay.h>

#include "linux-driver/job/perf/page.h"
#include "linux-driver/job/review.h"
#include "linux-driver/link/thread.h"
#include "linux-driver/machine/counters.h"

/* Only a core can read its counters, so it reports them so often if others may want to. */
#define REPORT_EVERY_NS (10 * NSEC_PER_MSEC)
#define TIME_TO_STOP (HZ / 10)

/* The program must get on between two samples, though the way back to it counts too. */
#define LEAST_NS_BETWEEN_SAMPLES (50 * NSEC_PER_USEC)
#define LEAST_PERIOD_WITH_KERNEL 10000

/* Any later is as good, and cannot overflow. */
#define LATEST_SAMPLE BIT_ULL(40)

struct stock {
	struct nagi_shadow *shadow;
	u64 gains[NAGI_THREAD_TOTALS];
	int core;		 /* By Linux's number. */
	struct nagi_meter *plan; /* NULL unless the thread waits for its answer. */
	bool needs_thread;	 /* Some event does. */
	bool is_followed;
};

static void find_gains(struct stock *stock)
{
	const struct nagi_endpoint *thread = &stock->shadow->endpoint;
	const struct nagi_usage *on_linux = nagi_thread_usage_on_linux(thread);
	const u64 faults = nagi_thread_faults(thread);
	const u64 totals[NAGI_THREAD_TOTALS] = {
		[NAGI_EVENT_CLOCK] = nagi_thread_run_ns(thread),
		[NAGI_EVENT_FAULTS] = faults,
		[NAGI_EVENT_MINOR_FAULTS] = faults - min(faults, on_linux->major_faults),
		[NAGI_EVENT_MAJOR_FAULTS] = on_linux->major_faults,
		[NAGI_EVENT_SWITCHES] = nagi_thread_sleeps(thread) +
					nagi_thread_preemptions(thread) + on_linux->sleeps +
					on_linux->preemptions,
		[NAGI_EVENT_MIGRATIONS] = nagi_thread_migrations(thread),
	};
	u64 *known = stock->shadow->meter.totals;

	for (int kind = 0; kind < NAGI_THREAD_TOTALS; kind++) {
		stock->gains[kind] = totals[kind] - min(totals[kind], known[kind]);
		WRITE_ONCE(known[kind], known[kind] + stock->gains[kind]);
	}
}

/* As on Linux, a fault is the program's, a switch is the kernel's, and a clock counts both. */
static bool is_excluded(const struct perf_event *event, enum nagi_event_kind kind)
{
	if (kind == NAGI_EVENT_SWITCHES || kind == NAGI_EVENT_MIGRATIONS)
		return event->attr.exclude_kernel;
	return kind != NAGI_EVENT_CLOCK && event->attr.exclude_user;
}

static u64 take_gain(const struct stock *stock, const struct perf_event *event,
		     struct nagi_dial *dial)
{
	/* While a plan is made, the thread has not run, and its old counter may be another's
	 * already. */
	if (dial->counter && !stock->plan) {
		const s64 before = dial->counter_value;

		dial->counter_value = READ_ONCE(dial->counter->value);
		return dial->counter_value - before;
	}
	if (dial->kind >= NAGI_THREAD_TOTALS || is_excluded(event, dial->kind))
		return 0;
	return stock->gains[dial->kind];
}

/* A count falls when it is reset. */
static u64 rise(u64 now, u64 before)
{
	return max_t(s64, now - before, 0);
}

/* An event that has been disabled since the last visit gets nothing more, for it may have been
 * read.
 */
static void correct(const struct stock *stock, struct perf_event *event, struct nagi_dial *dial)
{
	const bool is_in_call = stock->shadow->meter.is_in_call;
	const bool ran_in_call = is_in_call && (dial->kind != NAGI_EVENT_HARDWARE || dial->counter);
	const bool was_enabled_in_call = ran_in_call || (is_in_call && dial->is_enabled);
	const bool keeps_count = dial->kind == NAGI_EVENT_SILENT ||
				 (ran_in_call && (dial->kind == NAGI_EVENT_CLOCK ||
						  dial->kind == NAGI_EVENT_HARDWARE));
	const struct nagi_reading now = nagi_read_event(event);
	const struct nagi_reading last = dial->is_read ? dial->last : now;
	const u64 on_linux = rise(now.count, last.count), on_lwk = take_gain(stock, event, dial);
	struct nagi_reading change = {
		keeps_count ? 0 : -on_linux,
		was_enabled_in_call ? 0 : -rise(now.enabled_ns, last.enabled_ns),
		ran_in_call ? 0 : -rise(now.running_ns, last.running_ns),
	};

	if (dial->is_enabled && nagi_event_is_enabled(event)) {
		change.enabled_ns += stock->gains[NAGI_EVENT_CLOCK];
		if (dial->is_counting) {
			change.running_ns += stock->gains[NAGI_EVENT_CLOCK];
			change.count += on_lwk;
		}
	}
	local64_add(change.count, &event->count);
	event->total_time_enabled += change.enabled_ns;
	event->total_time_running += change.running_ns;
	dial->left -= on_linux + change.count;
	dial->last =
		(struct nagi_reading){ now.count + change.count, now.enabled_ns + change.enabled_ns,
				       now.running_ns + change.running_ns };
	dial->is_read = true;
}

/*
 * A tool may have opened an event for each CPU of both kernels, and only one must count. Linux
 * writes to a ring from its own CPU alone, so one that samples follows the shadow.
 */
static bool is_on_its_cpu(const struct stock *stock, const struct perf_event *event)
{
	const bool has_ring = is_sampling_event(event->group_leader);

	return event->cpu < 0 || event->cpu == (has_ring ? stock->shadow->meter.cpu : stock->core);
}

static void follow_period(const struct stock *stock, const struct perf_event *event,
			  struct nagi_dial *dial)
{
	if (dial->asked_period == event->attr.sample_period)
		return;
	dial->asked_period = event->attr.sample_period;
	dial->period = event->attr.freq ? 1 : dial->asked_period;
	dial->left = min_t(u64, dial->period, S64_MAX);
	dial->sampled_at_ns = stock->shadow->meter.totals[NAGI_EVENT_CLOCK];
}

static void ask_within(struct stock *stock, u64 time_ns)
{
	const struct nagi_endpoint *thread = &stock->shadow->endpoint;
	const u64 cycles = div_u64(time_ns * thread->link->cycles_khz, NSEC_PER_MSEC);

	stock->plan->due_cycles =
		min(stock->plan->due_cycles, nagi_thread_run_cycles(thread) + cycles);
}

static void plan_sample(struct stock *stock, const struct nagi_dial *dial)
{
	const struct nagi_endpoint *thread = &stock->shadow->endpoint;
	const u64 left = clamp_t(s64, dial->left, 0, LATEST_SAMPLE);
	const u64 switches = nagi_thread_sleeps(thread) + nagi_thread_preemptions(thread);
	struct nagi_meter *plan = stock->plan;

	if (!left)
		ask_within(stock, 0);
	else if (dial->kind == NAGI_EVENT_CLOCK)
		ask_within(stock, stock->shadow->meter.is_in_call
					  ? left
					  : max_t(u64, left, LEAST_NS_BETWEEN_SAMPLES));
	else if (dial->kind == NAGI_EVENT_FAULTS || dial->kind == NAGI_EVENT_MINOR_FAULTS)
		plan->due_faults = min(plan->due_faults, nagi_thread_faults(thread) + left);
	else if (dial->kind == NAGI_EVENT_SWITCHES)
		plan->due_switches = min(plan->due_switches, switches + left);
	else if (dial->kind == NAGI_EVENT_MIGRATIONS)
		plan->due_migrations =
			min(plan->due_migrations, nagi_thread_migrations(thread) + left);
}

static bool is_read_at_end(const struct perf_event *event)
{
	return event->attr.sig_data == NAGI_READ_AT_END;
}

/* The thread gets a counter if Linux has found the event one here, among all its constraints. */
static void plan_counter(struct stock *stock, struct perf_event *event, struct nagi_dial *dial)
{
	struct nagi_meter *plan = stock->plan;
	struct nagi_counter *counter = &plan->counters[plan->counter_count];
	s64 left;

	dial->counter = NULL;
	if (!dial->is_enabled || event->state != PERF_EVENT_STATE_ACTIVE ||
	    stock->shadow->endpoint.link->card || plan->counter_count == NAGI_MAX_COUNTERS ||
	    !nagi_describe_counter(event, stock->core, plan))
		return;
	left = BIT_ULL(nagi_counter_width(counter) - 1) - 1;
	if (dial->period)
		left = clamp_t(s64, dial->left,
			       event->attr.exclude_kernel ? 1 : LEAST_PERIOD_WITH_KERNEL, left);
	counter->value = dial->counter_value = -left;
	dial->counter = counter;
	plan->counter_count++;
	dial->is_readable = dial->page && nagi_program_may_read(event, dial);
	plan->program_may_read |= dial->is_readable;
	if (event->owner != current && !is_read_at_end(event))
		ask_within(stock, REPORT_EVERY_NS);
}

static void visit(struct perf_event *event, struct nagi_dial *dial, void *data)
{
	struct stock *stock = data;

	correct(stock, event, dial);
	nagi_restrain_event(event, dial);
	follow_period(stock, event, dial);
	dial->is_enabled = nagi_event_is_enabled(event);
	if (stock->plan) {
		stock->shadow->meter.cpu = smp_processor_id();
		if (dial->kind == NAGI_EVENT_HARDWARE)
			plan_counter(stock, event, dial);
	}
	dial->is_counting =
		dial->is_enabled &&
		(dial->kind == NAGI_EVENT_HARDWARE ? !!dial->counter : is_on_its_cpu(stock, event));
	if (stock->plan && dial->is_counting && dial->period)
		plan_sample(stock, dial);
	if (stock->plan && dial->page)
		nagi_write_event_page(dial);
	stock->needs_thread |= dial->period || dial->kind == NAGI_EVENT_HARDWARE;
	stock->is_followed |= !is_read_at_end(event);
}

/* Returns whether any event needs something of the thread. */
static bool take_stock(struct nagi_shadow *shadow, struct nagi_meter *plan)
{
	struct stock stock = { shadow, .core = nagi_thread_cpu(&shadow->endpoint), .plan = plan };
	struct nagi_meter_state *meter = &shadow->meter;

	nagi_update_dials(meter);
	find_gains(&stock);
	nagi_visit_events(meter, visit, &stock);
	if (stock.is_followed && !meter->is_followed)
		nagi_review_soon(shadow->space);
	WRITE_ONCE(meter->is_followed, stock.is_followed);
	return stock.needs_thread;
}

void nagi_meter_before_answer(struct nagi_shadow *shadow)
{
	struct nagi_meter *plan = nagi_thread_meter(&shadow->endpoint);

	plan->due_cycles = plan->due_faults = plan->due_switches = plan->due_migrations = U64_MAX;
	plan->counter_count = plan->program_may_read = 0;
	nagi_thread_set_metered(&shadow->endpoint, take_stock(shadow, plan));
	shadow->meter.is_in_call = false;
	WRITE_ONCE(shadow->meter.is_due, shadow->meter.dial_count);
}

/* Without a request the task is dying, and has called its thread, which then saves its counters. */
void nagi_meter_after_wait(struct nagi_shadow *shadow, bool has_request)
{
	const unsigned long deadline = jiffies + TIME_TO_STOP;

	while (!has_request && nagi_thread_meter(&shadow->endpoint)->counter_count &&
	       nagi_thread_is_running(&shadow->endpoint) && time_before(jiffies, deadline))
		usleep_range(20, 100);
	take_stock(shadow, NULL);
	shadow->meter.is_in_call = shadow->request.operation != NAGI_SAMPLE;
	if (shadow->request.operation == NAGI_EXECUTE)
		nagi_return_events(&shadow->meter);
}

bool nagi_meter_while_waiting(struct nagi_shadow *shadow)
{
	struct nagi_meter_state *meter = &shadow->meter;
	const u64 before = meter->signature;
	bool needs_thread;

	WRITE_ONCE(meter->is_due, false);
	if (!before)
		meter->cpu = raw_smp_processor_id();
	needs_thread = take_stock(shadow, NULL) || nagi_thread_is_metered(&shadow->endpoint);
	return needs_thread && meter->signature != before;
}

/* Linux tells nobody when another task opens, enables or reads an event of one that sleeps. */
bool nagi_review_meter(struct nagi_shadow *shadow, struct task_struct *task)
{
	struct nagi_meter_state *meter = &shadow->meter;
	const bool is_followed = READ_ONCE(meter->is_followed);

	if (nagi_may_have_events(task) && READ_ONCE(shadow->books.is_asleep) &&
	    ((is_followed &&
	      nagi_thread_run_ns(&shadow->endpoint) > READ_ONCE(meter->totals[NAGI_EVENT_CLOCK])) ||
	     nagi_signature_of_events(task) != READ_ONCE(meter->signature))) {
		WRITE_ONCE(meter->is_due, true);
		wake_up_process(task);
	}
	return is_followed;
}

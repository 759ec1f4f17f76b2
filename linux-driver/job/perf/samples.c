// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/perf/samples.h"

#include <linux/pagemap.h>
#include <linux/sizes.h>

#include "linux-driver/job/perf/events.h"
#include "linux-driver/link/thread.h"

/* For the periods that have passed in one long call. They share the weight of all. */
#define MOST_SAMPLES_AT_ONCE 16

/* Without frame pointers the chain leads anywhere, and a touch may allocate. */
#define LARGEST_FRAME SZ_8M

struct occasion {
	struct pt_regs registers;
	bool was_in_program;
	u64 fault_address;
	u64 run_ns;
	unsigned int frames, stack_bytes; /* The most that an event wants. */
	struct kernel_siginfo trap;	  /* To be sent, if it has a number. */
};

static bool is_due(const struct nagi_dial *dial)
{
	return dial->is_counting && dial->period && dial->left <= 0;
}

static void note_needs(struct perf_event *event, struct nagi_dial *dial, void *data)
{
	const struct perf_event_attr *wish = &event->attr;
	struct occasion *occasion = data;

	if (is_due(dial) && wish->sample_type & PERF_SAMPLE_CALLCHAIN &&
	    !wish->exclude_callchain_user)
		occasion->frames = max_t(unsigned int, occasion->frames, wish->sample_max_stack);
	if (is_due(dial) && wish->sample_type & PERF_SAMPLE_STACK_USER)
		occasion->stack_bytes = max(occasion->stack_bytes, wish->sample_stack_user);
}

/* Linux reads a call chain without faulting. A frame starts with the address of its caller's. */
static void touch_call_chain(struct pt_regs *registers, unsigned int most_frames)
{
	unsigned long below = user_stack_pointer(registers), frame = frame_pointer(registers);

	while (most_frames-- && frame - below < LARGEST_FRAME) {
		unsigned long saved[2];

		if (copy_from_user(saved, (const void __user *)frame, sizeof(saved)))
			return;
		below = frame + sizeof(saved);
		frame = saved[0];
	}
}

static bool are_twins(const struct perf_event *one, const struct perf_event *other)
{
	return nagi_original_event(one)->owner == nagi_original_event(other)->owner &&
	       !memcmp(&one->attr, &other->attr, offsetof(struct perf_event_attr, read_format));
}

/*
 * A ring belongs to one CPU, and the shadow may have woken on another. A profiler has opened the
 * same event for each.
 */
static struct perf_event *find_outlet(struct perf_event *event)
{
	struct perf_event *other;

	if (event->cpu < 0 || event->cpu == smp_processor_id())
		return event;
	list_for_each_entry(other, &event->ctx->event_list, event_entry) {
		if (other->cpu == smp_processor_id() && nagi_event_is_enabled(other) &&
		    are_twins(event, other))
			return other;
	}
	return NULL;
}

static void prepare_trap(const struct perf_event *event, u64 address, struct kernel_siginfo *trap)
{
	trap->si_signo = SIGTRAP;
	trap->si_code = TRAP_PERF;
	trap->si_addr = u64_to_user_ptr(address);
	trap->si_perf_data = event->attr.sig_data;
	trap->si_perf_type = nagi_asked_type(nagi_original_event(event));
	trap->si_perf_flags = sigismember(&current->blocked, SIGTRAP) ? TRAP_PERF_FLAG_ASYNC : 0;
}

/* Returns whether the event allows more. PERF_EVENT_IOC_REFRESH sets a limit. */
static bool overflow(struct perf_event *event, u64 address, u64 weight, struct occasion *occasion)
{
	const bool is_last =
		atomic_read(&event->event_limit) && atomic_dec_and_test(&event->event_limit);
	struct perf_sample_data sample;

	event->pending_kill = is_last ? POLL_HUP : POLL_IN;
	if (is_last) {
		event->pending_disable = 1;
		irq_work_queue(nagi_disabling_work(event));
	}
	if (event->attr.sigtrap)
		prepare_trap(event, address, &occasion->trap);
	perf_sample_data_init(&sample, address, weight);
	event->overflow_handler(event, &sample, &occasion->registers);
	if (nagi_original_event(event)->fasync) {
		event->pending_wakeup = 1;
		irq_work_queue(&event->pending_irq);
	}
	return !is_last;
}

/* Halfway to the period that would have given the frequency of late. */
static void adapt_period(struct nagi_dial *dial, u64 events, u64 frequency, u64 run_ns)
{
	const u64 elapsed_ns = max(run_ns - dial->sampled_at_ns, 1ULL);
	const u64 fitting = div64_u64(
		min_t(u64, events, U32_MAX) * div64_u64(NSEC_PER_SEC, frequency), elapsed_ns);

	dial->period = clamp_t(u64, (dial->period + fitting) / 2, 1, U32_MAX);
	dial->sampled_at_ns = run_ns;
}

static void sample(struct perf_event *event, struct nagi_dial *dial, void *data)
{
	const bool is_fault =
		dial->kind >= NAGI_EVENT_FAULTS && dial->kind <= NAGI_EVENT_MAJOR_FAULTS;
	struct occasion *occasion = data;
	struct perf_event *outlet;
	u64 events, samples = 1, rest = 0;

	if (!is_due(dial))
		return;
	events = dial->period - dial->left;
	if (event->attr.freq) {
		adapt_period(dial, events, dial->asked_period, occasion->run_ns);
	} else {
		samples = min_t(u64, div64_u64_rem(events, dial->period, &rest),
				MOST_SAMPLES_AT_ONCE);
	}
	dial->left = dial->period - rest;

	outlet = nagi_event_is_enabled(event) ? find_outlet(event) : NULL;
	if (!outlet ||
	    (dial->kind == NAGI_EVENT_CLOCK &&
	     (occasion->was_in_program ? event->attr.exclude_user : event->attr.exclude_kernel)))
		return;
	for (u64 done = 0; done < samples; done++) {
		if (!overflow(outlet, is_fault ? occasion->fault_address : 0,
			      div64_u64(events - rest, samples), occasion))
			break;
	}
}

void nagi_take_samples(struct nagi_shadow *shadow)
{
	struct occasion occasion = { .was_in_program = shadow->request.args[0],
				     .fault_address = shadow->request.args[1],
				     .run_ns = shadow->meter.totals[NAGI_EVENT_CLOCK] };
	int token;
	const bool is_alive = nagi_enter(shadow->endpoint.link, &token);

	if (is_alive)
		nagi_thread_registers_for_sample(&shadow->endpoint, &occasion.registers);
	nagi_leave(shadow->endpoint.link, token);
	if (!is_alive)
		return;

	nagi_visit_events(&shadow->meter, note_needs, &occasion);
	touch_call_chain(&occasion.registers, occasion.frames);
	fault_in_readable((const char __user *)user_stack_pointer(&occasion.registers),
			  occasion.stack_bytes);
	nagi_visit_events(&shadow->meter, sample, &occasion);
	if (occasion.trap.si_signo)
		send_sig_info(SIGTRAP, &occasion.trap, current);
}

// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/serve.h"

#include "linux-driver/base/compat.h"
#include "linux-driver/job/clone.h"
#include "linux-driver/job/cpu_timers.h"
#include "linux-driver/job/cputime.h"
#include "linux-driver/job/freeze.h"
#include "linux-driver/job/looks.h"
#include "linux-driver/job/perf/meter.h"
#include "linux-driver/job/perf/page.h"
#include "linux-driver/job/requests.h"
#include "linux-driver/job/review.h"
#include "linux-driver/job/signals.h"
#include "linux-driver/job/tracing.h"
#include "linux-driver/job/transfer.h"
#include "linux-driver/job/utility.h"
#include "linux-driver/job/waits.h"
#include "linux-driver/link/mailbox.h"
#include "linux-driver/link/thread.h"
#include "linux-driver/memory/card_pages.h"

static void tell_thread(struct nagi_shadow *shadow)
{
	nagi_want_task_back(&shadow->endpoint);
	nagi_ring_thread(&shadow->endpoint);
}

static void answer(struct nagi_shadow *shadow, long result, bool holds_signal)
{
	struct nagi_endpoint *endpoint = &shadow->endpoint;
	const u32 operation = shadow->request.operation;

	if (unlikely(operation != NAGI_FORWARD)) {
		if (operation == NAGI_LOAD && result != NAGI_LOAD_SEGMENTS)
			shadow->payload.image.ignored_signals = nagi_ignored_signals();
		if (operation == NAGI_SET_ACTION)
			nagi_recall_listeners();
		if (operation == NAGI_PREPARE_UTILITY)
			result = nagi_begin_utility(shadow, result);
		if (operation == NAGI_RUN_ON_LINUX)
			nagi_come_back(shadow);
		nagi_put_payload(endpoint, operation, &shadow->payload, shadow->peer_serial);
	}
	shadow->request.operation = 0;
	nagi_signals_before_answer(shadow, holds_signal);
	if (holds_signal)
		nagi_call_for_attention(endpoint, NAGI_SIGNAL_HELD);
	/* A thread whose requests all end in the driver must not keep Linux waiting. */
	if (!endpoint->thread_told && signal_pending(current))
		nagi_want_task_back(endpoint);
	nagi_books_before_answer(shadow);
	if (unlikely(shadow->settings_are_due))
		nagi_publish_own_settings(shadow);
	if (unlikely(nagi_may_have_events(current)))
		nagi_meter_before_answer(shadow);
	nagi_post_answer(endpoint, result);
	if (unlikely(shadow->utility.is_prepared) && nagi_thread_is_asleep(endpoint))
		nagi_ring_quietly(shadow);
	else
		nagi_wake_thread(endpoint);
	if (unlikely(operation == NAGI_SAMPLE))
		nagi_skip_polling(endpoint);
}

static int sleep_for_request(struct nagi_shadow *shadow)
{
	for (;;) {
		/* Its barrier pairs with the one after the thread posts a request. */
		set_current_state(shadow->endpoint.thread_told ? TASK_KILLABLE | TASK_NOLOAD
							       : TASK_INTERRUPTIBLE);
		if (READ_ONCE(shadow->endpoint.link->dead))
			return -ENXIO;
		if (nagi_has_request(&shadow->endpoint))
			return 0;
		if (fatal_signal_pending(current))
			return -EINTR;

		if (!shadow->endpoint.thread_told && signal_pending(current)) {
			__set_current_state(TASK_RUNNING);
			nagi_drop_needless_signals(shadow);
			if (signal_pending(current))
				tell_thread(shadow);
		} else if (!shadow->endpoint.thread_told && xchg(&shadow->has_timer_due, false)) {
			__set_current_state(TASK_RUNNING);
			if (nagi_cpu_timer_fires(shadow))
				tell_thread(shadow);
		} else if (READ_ONCE(shadow->meter.is_due)) {
			__set_current_state(TASK_RUNNING);
			if (nagi_meter_while_waiting(shadow))
				tell_thread(shadow);
		} else {
			nagi_sleep_unless_looked_at(shadow);
		}
	}
}

static int await_request(struct nagi_shadow *shadow)
{
	const bool has_come = nagi_poll_for_request(&shadow->endpoint);
	int err = 0;

	nagi_books_after_poll(shadow, !has_come);
	if (!has_come) {
		nagi_want_doorbell(&shadow->endpoint, true);
		err = sleep_for_request(shadow);
		__set_current_state(TASK_RUNNING);
		nagi_want_doorbell(&shadow->endpoint, false);
	}
	return err ?: fatal_signal_pending(current) ? -EINTR : 0;
}

static int take_request(struct nagi_shadow *shadow)
{
	struct nagi_endpoint *endpoint = &shadow->endpoint;
	const int err = await_request(shadow);
	unsigned int core = 0;

	if (likely(!err))
		core = nagi_take_request(endpoint, &shadow->request, &shadow->payload);
	else if (err == -EINTR)
		tell_thread(shadow);

	/* If the task dies, Linux releases the thread's robust locks and clears its id. */
	nagi_set_robust_list(nagi_thread_robust_list(endpoint));
	current->clear_child_tid = nagi_thread_tid_to_clear(endpoint);
	if (err) {
		current->real_blocked.sig[0] = 0;
		nagi_book_wait(shadow);
		if (nagi_may_have_events(current))
			nagi_meter_after_wait(shadow, false);
		return err;
	}
	shadow->peer_serial = 0;
	nagi_set_key_rights(nagi_thread_key_rights(endpoint));
	nagi_books_before_request(shadow);
	if (unlikely(nagi_may_have_events(current)))
		nagi_meter_after_wait(shadow, true);
	nagi_signals_before_request(shadow);
	if (READ_ONCE(shadow->space->remote.recent_core) != core)
		WRITE_ONCE(shadow->space->remote.recent_core, core);
	return 0;
}

/* Returns false if the request is for the proxy. */
static bool serve_here(struct nagi_shadow *shadow, struct file *window, long *result)
{
	if (shadow->request.operation == NAGI_FORWARD && likely(!current->ptrace))
		return nagi_transfer(shadow, result);
	if (nagi_concerns_tracer(shadow->request.operation) &&
	    nagi_serve_for_tracer(shadow, result))
		return true;
	if (shadow->request.operation == NAGI_MAP && shadow->meter.dial_count)
		return nagi_map_event_page(shadow, result);
	return nagi_concerns_driver(shadow->request.operation) &&
	       nagi_serve_in_driver(shadow, window, result);
}

int nagi_shadow_serve(struct nagi_shadow *shadow, struct file *window, long result,
		      bool holds_signal)
{
	struct nagi_link *link = shadow->endpoint.link;
	int token;
	int err;

	shadow->endpoint.thread_told = false;
	shadow->settings_are_due = true;
	if (unlikely(shadow->tracing.was_stopped)) {
		shadow->tracing.was_stopped = false;
		nagi_revoke_changed_code(link->card, &shadow->space->mirror);
	}
	do {
		if (shadow->request.operation == NAGI_CLONE)
			nagi_settle_child(shadow, result);
		nagi_note_wait(shadow, result);
		nagi_stay_while_frozen(shadow);
		err = -ENXIO;
		if (nagi_enter(link, &token)) {
			/* Linux finishes some calls on the way back to user space. */
			if (shadow->request.operation == NAGI_FORWARD &&
			    test_thread_flag(TIF_NOTIFY_RESUME))
				nagi_want_task_back(&shadow->endpoint);
			answer(shadow, result, holds_signal);
			err = take_request(shadow);
		}
		nagi_leave(link, token);
		cond_resched();
	} while (!err && serve_here(shadow, window, &result));

	/* The proxy must never get to answer a request that was the driver's. */
	if (err)
		shadow->request.operation = 0;
	return err;
}

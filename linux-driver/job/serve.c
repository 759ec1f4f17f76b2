// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/serve.h"

#include "linux-driver/base/compat.h"
#include "linux-driver/job/clone.h"
#include "linux-driver/job/cputime.h"
#include "linux-driver/job/requests.h"
#include "linux-driver/job/review.h"
#include "linux-driver/link/mailbox.h"
#include "linux-driver/link/thread.h"

static void tell_thread(struct nagi_shadow *shadow)
{
	nagi_want_task_back(&shadow->endpoint);
	nagi_ring_thread(&shadow->endpoint);
}

static void answer(struct nagi_shadow *shadow, long result)
{
	nagi_put_payload(&shadow->endpoint, shadow->request.operation, &shadow->payload,
			 shadow->peer_serial);
	shadow->request.operation = 0;
	nagi_publish_own_settings(shadow);
	nagi_wait_begin(shadow);
	nagi_post_answer(&shadow->endpoint, result);
	nagi_overlap_begin(shadow);
	nagi_wake_thread(&shadow->endpoint);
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
			tell_thread(shadow);
		} else if (!shadow->endpoint.thread_told && xchg(&shadow->has_timer_due, false)) {
			__set_current_state(TASK_RUNNING);
			if (nagi_cpu_timer_fires(shadow))
				tell_thread(shadow);
		} else {
			schedule();
		}
	}
}

static int take_request(struct nagi_shadow *shadow)
{
	struct nagi_endpoint *endpoint = &shadow->endpoint;
	const bool has_come = nagi_poll_for_request(endpoint);
	unsigned int core;
	int err = 0;

	nagi_overlap_end(shadow);
	if (!has_come) {
		nagi_want_doorbell(endpoint, true);
		err = sleep_for_request(shadow);
		__set_current_state(TASK_RUNNING);
		nagi_want_doorbell(endpoint, false);
	}
	if (!err && fatal_signal_pending(current))
		err = -EINTR;
	if (err == -EINTR)
		tell_thread(shadow);

	/* Linux releases the thread's robust locks and clears its id if it dies, and reports its
	 * time. */
	nagi_set_robust_list(nagi_thread_robust_list(endpoint));
	current->clear_child_tid = nagi_thread_tid_to_clear(endpoint);
	nagi_charge(shadow);
	nagi_exchange_peak(shadow->space);
	if (err)
		return err;
	nagi_set_key_rights(nagi_thread_key_rights(endpoint));
	nagi_note_io(shadow);
	shadow->peer_serial = 0;
	core = nagi_take_request(endpoint, &shadow->request, &shadow->payload);
	WRITE_ONCE(shadow->space->remote.recent_core, core);
	return 0;
}

int nagi_shadow_serve(struct nagi_shadow *shadow, struct file *window, long result,
		      bool holds_signal)
{
	struct nagi_link *link = shadow->endpoint.link;
	int token;
	int err;

	shadow->endpoint.thread_told = false;
	do {
		if (shadow->request.operation == NAGI_CLONE)
			nagi_settle_child(shadow, result);
		err = -ENXIO;
		if (nagi_enter(link, &token)) {
			if (holds_signal)
				nagi_call_for_attention(&shadow->endpoint, NAGI_SIGNAL_HELD);
			/* A thread that only ever faults must not keep Linux waiting. */
			if (!shadow->endpoint.thread_told && signal_pending(current))
				nagi_want_task_back(&shadow->endpoint);
			answer(shadow, result);
			err = take_request(shadow);
		}
		nagi_leave(link, token);
		cond_resched();
	} while (!err && nagi_concerns_driver(shadow->request.operation) &&
		 nagi_serve_in_driver(shadow, window, &result));

	/* The proxy must never get to answer a request that was the driver's. */
	if (err)
		shadow->request.operation = 0;
	return err;
}

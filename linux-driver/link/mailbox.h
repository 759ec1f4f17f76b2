/* SPDX-License-Identifier: GPL-2.0 */
/* Requests and their answers. Callers have entered. All is inline, since each forwarded call comes
 * this way. */
#ifndef NAGI_LINK_MAILBOX_H
#define NAGI_LINK_MAILBOX_H

#include <linux/sched/signal.h>
#include <linux/sched/stat.h>
#include <linux/timex.h>

#include "linux-driver/link/endpoint.h"

static inline bool nagi_has_request(const struct nagi_endpoint *endpoint)
{
	const struct nagi_mailbox *near = endpoint->near;

	return smp_load_acquire(&near->asked) != near->answered;
}

static inline void nagi_ring_thread(const struct nagi_endpoint *endpoint)
{
	nagi_ring(endpoint->link, nagi_thread_core(endpoint), endpoint->slot);
}

static inline void nagi_call_for_attention(struct nagi_endpoint *endpoint, enum nagi_attention why)
{
	u8 *reasons = (u8 *)&endpoint->mailbox->attention;

	smp_store_release(&reasons[__ffs(why) / BITS_PER_BYTE], 1);
	smp_mb();
}

/* The thread sees it with the next answer or ring. */
static inline void nagi_want_task_back(struct nagi_endpoint *endpoint)
{
	endpoint->thread_told = true;
	nagi_call_for_attention(endpoint, NAGI_SHADOW_WANTED);
}

static inline void nagi_put_payload(struct nagi_endpoint *endpoint, u32 operation,
				    const union nagi_payload *payload, u64 peer_serial)
{
	struct nagi_mailbox *mailbox = endpoint->mailbox;

	memcpy(&mailbox->payload, payload, nagi_answer_size(operation));
	if (operation == NAGI_FIND_PEER)
		mailbox->payload.peer.space_serial = peer_serial;
}

/* endpoint.c */
void nagi_answer_across(struct nagi_endpoint *endpoint);
void nagi_wake_across(struct nagi_endpoint *endpoint);

/* Call nagi_wake_thread() next. */
static inline void nagi_post_answer(struct nagi_endpoint *endpoint, long result)
{
	struct nagi_mailbox *mailbox = endpoint->mailbox;

	mailbox->result = result;
	if (nagi_is_across(endpoint))
		return nagi_answer_across(endpoint);
	smp_store_release(&mailbox->answered, mailbox->asked);
	smp_mb(); /* Pairs with the barrier after the thread sets thread_asleep. */
}

static inline bool nagi_thread_is_asleep(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(endpoint->near->thread_asleep);
}

static inline void nagi_wake_thread(struct nagi_endpoint *endpoint)
{
	if (nagi_is_across(endpoint))
		nagi_wake_across(endpoint);
	else if (nagi_thread_is_asleep(endpoint))
		nagi_ring_thread(endpoint);
	else
		endpoint->failed_polls = 0; /* The thread is running, and so can come back soon. */
}

/* After an answer that no request is likely to follow soon. */
static inline void nagi_skip_polling(struct nagi_endpoint *endpoint)
{
	while (nagi_polling_ns(endpoint->failed_polls))
		endpoint->failed_polls++;
}

/* Never inlined, so that a profile tells polling from work. */
static noinline __maybe_unused bool nagi_poll_for_request(struct nagi_endpoint *endpoint)
{
	const u64 deadline = get_cycles() + nagi_polling_ns(endpoint->failed_polls) *
						    endpoint->link->host_khz / NSEC_PER_MSEC;

	for (; get_cycles() < deadline && !need_resched() && single_task_running(); cpu_relax()) {
		for (int look = 0; look < NAGI_LOOKS_BETWEEN_PAUSES; look++) {
			if (nagi_has_request(endpoint)) {
				endpoint->failed_polls = 0;
				return true;
			}
		}
		if (!endpoint->thread_told && signal_pending(current))
			break;
	}
	endpoint->failed_polls++;
	return false;
}

/* Pass a full barrier, and look for a request once more, before sleeping. */
static inline void nagi_want_doorbell(struct nagi_endpoint *endpoint, bool wanted)
{
	WRITE_ONCE(endpoint->mailbox->shadow_asleep, wanted);
}

/* Returns the thread's core. */
static inline unsigned int nagi_take_request(struct nagi_endpoint *endpoint,
					     struct nagi_request *request,
					     union nagi_payload *payload)
{
	const struct nagi_mailbox *near = endpoint->near;

	if (nagi_is_across(endpoint)) {
		WRITE_ONCE(endpoint->mailbox->crossing.heard, near->asked);
		WRITE_ONCE(endpoint->facts, near);
	}
	*request = near->request;
	memcpy(payload, &near->payload, nagi_request_size(request->operation));
	return READ_ONCE(near->core);
}

/* Of the NAGI_CLONE that waits. From here on it is the driver that must end the child. */
static inline void nagi_take_charge_of_child(struct nagi_endpoint *endpoint)
{
	endpoint->mailbox->payload.clone.child.mailbox = 0;
}

/* The mailbox is gone afterwards. Ring the core that this returns. */
static inline unsigned int nagi_dismiss_thread(struct nagi_endpoint *endpoint)
{
	const unsigned int core = nagi_thread_core(endpoint);

	smp_store_release(&endpoint->mailbox->dismissed, 1);
	return core;
}

#endif

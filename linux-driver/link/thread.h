/* SPDX-License-Identifier: GPL-2.0 */
/* The facts about a thread that its mailbox holds, in both directions. Callers have entered. */
#ifndef NAGI_LINK_THREAD_H
#define NAGI_LINK_THREAD_H

#include <linux/math64.h>

#include "linux-driver/link/clock.h"
#include "linux-driver/link/endpoint.h"
#include "linux-driver/machine/counters.h"
#include "linux-driver/machine/debugging.h"
#include "linux-driver/machine/processor.h"

/* Returns 0 if the thread is just starting or stopping its clock. The next reading makes up for it.
 */
static inline u64 nagi_thread_run_ns(const struct nagi_endpoint *endpoint)
{
	const struct nagi_mailbox *mailbox = nagi_facts(endpoint);
	const u32 version = smp_load_acquire(&mailbox->clock_version);
	const u64 since = READ_ONCE(mailbox->running_since);
	u64 cycles = READ_ONCE(mailbox->run_cycles);

	if (since)
		cycles += max_t(s64, nagi_lwk_cycles(endpoint->link) - since, 0);
	smp_rmb();
	if (version % 2 || READ_ONCE(mailbox->clock_version) != version)
		return 0;
	return mul_u64_u32_div(cycles, NSEC_PER_MSEC, endpoint->link->cycles_khz);
}

/* While it has a request out. */
static inline u64 nagi_thread_run_cycles(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(nagi_facts(endpoint)->run_cycles);
}

/* For the shadow's task: whether its address space may have another size than when it last asked.
 */
static inline bool nagi_thread_has_new_size(struct nagi_endpoint *endpoint)
{
	const struct nagi_mailbox_crossing *now = &endpoint->near->crossing;

	if (nagi_facts(endpoint) == endpoint->mailbox)
		return true;
	if (now->resident == endpoint->known_resident && now->peak_resident == endpoint->known_peak)
		return false;
	endpoint->known_resident = now->resident;
	endpoint->known_peak = now->peak_resident;
	return true;
}

static inline bool nagi_thread_is_borrower(const struct nagi_endpoint *endpoint)
{
	return endpoint->near->is_borrower;
}

static inline bool nagi_thread_is_running(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(nagi_facts(endpoint)->running_since);
}

/* It runs, or waits for its turn. */
static inline bool nagi_thread_is_ready(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(*(const u8 *)nagi_at(endpoint->link, endpoint->near->state_at)) !=
	       NAGI_THREAD_ASLEEP;
}

/* Linux's number of its core. */
static inline int nagi_thread_cpu(const struct nagi_endpoint *endpoint)
{
	return endpoint->link->channels[nagi_thread_core(endpoint)].cpu;
}

static inline struct nagi_thread_facts nagi_thread_facts(const struct nagi_endpoint *endpoint)
{
	const struct nagi_cpu_mask *affinity = nagi_at(endpoint->link, endpoint->near->affinity_at);

	return (struct nagi_thread_facts){ *affinity, nagi_thread_cpu(endpoint),
					   nagi_thread_is_ready(endpoint),
					   READ_ONCE(endpoint->mailbox->signals_sent) |
						   READ_ONCE(endpoint->near->signals_sent) };
}

static inline struct nagi_policy nagi_thread_policy(const struct nagi_endpoint *endpoint)
{
	return *(const struct nagi_policy *)nagi_at(endpoint->link, endpoint->near->policy_at);
}

/* While it has a request out. */
static inline void nagi_thread_note_place(const struct nagi_endpoint *endpoint,
					  struct nagi_wait_sample *sample)
{
	nagi_note_place(sample, nagi_at(endpoint->link, endpoint->near->registers));
}

static inline bool nagi_thread_waits_for_date(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(nagi_facts(endpoint)->waits_for_date);
}

static inline u64 nagi_thread_faults(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(nagi_facts(endpoint)->faults);
}

static inline u64 nagi_thread_sleeps(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(nagi_facts(endpoint)->sleeps);
}

static inline u64 nagi_thread_preemptions(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(nagi_facts(endpoint)->preemptions);
}

static inline u64 nagi_thread_migrations(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(nagi_facts(endpoint)->migrations);
}

static inline struct nagi_meter *nagi_thread_meter(const struct nagi_endpoint *endpoint)
{
	return &endpoint->mailbox->meter;
}

static inline bool nagi_thread_is_metered(const struct nagi_endpoint *endpoint)
{
	return endpoint->near->is_metered;
}

/* This and the next are for while it has a request out. */
static inline void nagi_thread_set_metered(struct nagi_endpoint *endpoint, bool is_metered)
{
	endpoint->near->is_metered = is_metered;
	endpoint->mailbox->is_metered = is_metered;
}

static inline void nagi_thread_registers_for_sample(const struct nagi_endpoint *endpoint,
						    struct pt_regs *to)
{
	nagi_registers_for_sample(to, nagi_at(endpoint->link, endpoint->near->registers));
}

static inline u32 nagi_thread_key_rights(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(endpoint->near->key_rights);
}

/* Whoever finds a new mask also finds what the shadow did before the thread last got to run. */
static inline u64 nagi_thread_signal_mask(const struct nagi_endpoint *endpoint)
{
	return smp_load_acquire(&nagi_facts(endpoint)->signal_mask);
}

/* While it has a request out. */
static inline void nagi_thread_set_signal_mask(struct nagi_endpoint *endpoint, u64 mask)
{
	WRITE_ONCE(endpoint->near->signal_mask, mask);
	WRITE_ONCE(endpoint->mailbox->signal_mask, mask);
}

static inline bool nagi_thread_has_signals(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(endpoint->near->signals_sent);
}

static inline u64 nagi_thread_take_signals(struct nagi_endpoint *endpoint)
{
	return xchg(&endpoint->near->signals_sent, 0);
}

/* A card names it only if it may have locks in Linux's memory, and taking one is a request. */
static inline void __user *nagi_thread_robust_list(const struct nagi_endpoint *endpoint)
{
	return u64_to_user_ptr(READ_ONCE(endpoint->near->robust_list));
}

static inline void __user *nagi_thread_tid_to_clear(const struct nagi_endpoint *endpoint)
{
	return u64_to_user_ptr(READ_ONCE(nagi_facts(endpoint)->tid_to_clear));
}

/* While it has a request out. */
static inline struct nagi_thread_view nagi_thread_view(const struct nagi_endpoint *endpoint)
{
	const struct nagi_link *link = endpoint->link;
	void *state = nagi_at(link, endpoint->near->state);

	return (struct nagi_thread_view){ nagi_at(link, endpoint->near->registers), state,
					  nagi_at(link, nagi_address_of_vectors(state)) };
}

static inline void nagi_thread_set_ids(struct nagi_endpoint *endpoint, pid_t pid, pid_t tid)
{
	endpoint->mailbox->pid = pid;
	endpoint->mailbox->tid = tid;
}

static inline void nagi_thread_set_owner(struct nagi_endpoint *endpoint, const struct nagi_ids *ids)
{
	endpoint->mailbox->ids = *ids;
}

/* A full barrier, which pairs with the thread's exchange of its mask. */
static inline void nagi_thread_set_maybe_pending(struct nagi_endpoint *endpoint, u64 signals)
{
	WRITE_ONCE(endpoint->mailbox->maybe_pending, signals);
	smp_mb();
}

static inline void nagi_thread_set_traced(struct nagi_endpoint *endpoint, bool is_traced)
{
	WRITE_ONCE(endpoint->mailbox->is_traced, is_traced);
}

static inline void nagi_thread_set_wishes(struct nagi_endpoint *endpoint, u32 wishes)
{
	WRITE_ONCE(endpoint->mailbox->tracer_wishes, wishes);
}

/* Only the shadow's own task may change it. */
static inline struct nagi_usage *nagi_thread_usage_on_linux(const struct nagi_endpoint *endpoint)
{
	return &endpoint->near->usage;
}

static inline void nagi_thread_set_born_as(struct nagi_endpoint *endpoint, pid_t tid)
{
	WRITE_ONCE(endpoint->mailbox->born_as, tid);
}

static inline void nagi_thread_set_priority(struct nagi_endpoint *endpoint,
					    struct nagi_priority priority)
{
	endpoint->mailbox->priority = priority;
}

/* Zero until it has been given any. */
static inline u64 nagi_thread_stack_limit(const struct nagi_endpoint *endpoint)
{
	return endpoint->near->limits.stack;
}

/* Returns whether they are new. */
static inline bool nagi_thread_set_limits(struct nagi_endpoint *endpoint,
					  const struct nagi_limits *limits)
{
	const struct nagi_limits *known = &endpoint->near->limits;

	if (limits->address_space == known->address_space && limits->data == known->data &&
	    limits->stack == known->stack && limits->locked == known->locked)
		return false;
	endpoint->near->limits = *limits;
	endpoint->mailbox->limits = *limits;
	return true;
}

static inline void nagi_thread_set_controls(struct nagi_endpoint *endpoint, u32 restrictions)
{
	endpoint->mailbox->restrictions = restrictions;
	nagi_publish_controls(nagi_at(endpoint->link, endpoint->near->state));
}

#endif

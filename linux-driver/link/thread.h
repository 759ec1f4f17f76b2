/* SPDX-License-Identifier: GPL-2.0 */
/* The facts about a thread that its mailbox holds, in both directions. Callers have entered. */
#ifndef NAGI_LINK_THREAD_H
#define NAGI_LINK_THREAD_H

#include <linux/math64.h>

#include "linux-driver/link/endpoint.h"
#include "linux-driver/machine/counters.h"
#include "linux-driver/machine/debugging.h"
#include "linux-driver/machine/processor.h"

/* Returns 0 if the thread is just starting or stopping its clock. The next reading makes up for it.
 */
static inline u64 nagi_thread_run_ns(const struct nagi_endpoint *endpoint)
{
	const struct nagi_mailbox *mailbox = endpoint->mailbox;
	const u32 version = smp_load_acquire(&mailbox->clock_version);
	const u64 since = READ_ONCE(mailbox->running_since);
	u64 cycles = READ_ONCE(mailbox->run_cycles);

	if (since)
		cycles += max_t(s64, nagi_cycles() - since, 0);
	smp_rmb();
	if (version % 2 || READ_ONCE(mailbox->clock_version) != version)
		return 0;
	return mul_u64_u32_div(cycles, NSEC_PER_MSEC, endpoint->link->cycles_khz);
}

/* While it has a request out. */
static inline u64 nagi_thread_run_cycles(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(endpoint->mailbox->run_cycles);
}

static inline bool nagi_thread_is_borrower(const struct nagi_endpoint *endpoint)
{
	return endpoint->mailbox->is_borrower;
}

static inline bool nagi_thread_is_running(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(endpoint->mailbox->running_since);
}

/* It runs, or waits for its turn. */
static inline bool nagi_thread_is_ready(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(*(const u8 *)phys_to_virt(endpoint->mailbox->state_at)) !=
	       NAGI_THREAD_ASLEEP;
}

/* An index. */
static inline unsigned int nagi_thread_core(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(endpoint->mailbox->core);
}

/* Linux's number of its core. */
static inline int nagi_thread_cpu(const struct nagi_endpoint *endpoint)
{
	return endpoint->link->channels[nagi_thread_core(endpoint)].cpu;
}

static inline struct nagi_thread_facts nagi_thread_facts(const struct nagi_endpoint *endpoint)
{
	const struct nagi_cpu_mask *affinity = phys_to_virt(endpoint->mailbox->affinity_at);

	return (struct nagi_thread_facts){ *affinity, nagi_thread_cpu(endpoint),
					   nagi_thread_is_ready(endpoint),
					   READ_ONCE(endpoint->mailbox->signals_sent) };
}

static inline struct nagi_policy nagi_thread_policy(const struct nagi_endpoint *endpoint)
{
	return *(const struct nagi_policy *)phys_to_virt(endpoint->mailbox->policy_at);
}

/* While it has a request out. */
static inline void nagi_thread_note_place(const struct nagi_endpoint *endpoint,
					  struct nagi_wait_sample *sample)
{
	nagi_note_place(sample, phys_to_virt(endpoint->mailbox->registers));
}

static inline bool nagi_thread_waits_for_date(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(endpoint->mailbox->waits_for_date);
}

static inline u64 nagi_thread_faults(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(endpoint->mailbox->faults);
}

static inline u64 nagi_thread_sleeps(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(endpoint->mailbox->sleeps);
}

static inline u64 nagi_thread_preemptions(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(endpoint->mailbox->preemptions);
}

static inline u64 nagi_thread_migrations(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(endpoint->mailbox->migrations);
}

static inline struct nagi_meter *nagi_thread_meter(const struct nagi_endpoint *endpoint)
{
	return &endpoint->mailbox->meter;
}

static inline bool nagi_thread_is_metered(const struct nagi_endpoint *endpoint)
{
	return endpoint->mailbox->is_metered;
}

/* This and the next are for while it has a request out. */
static inline void nagi_thread_set_metered(struct nagi_endpoint *endpoint, bool is_metered)
{
	endpoint->mailbox->is_metered = is_metered;
}

static inline void nagi_thread_registers_for_sample(const struct nagi_endpoint *endpoint,
						    struct pt_regs *to)
{
	nagi_registers_for_sample(to, phys_to_virt(endpoint->mailbox->registers));
}

static inline u32 nagi_thread_key_rights(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(endpoint->mailbox->key_rights);
}

static inline u64 nagi_thread_signal_mask(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(endpoint->mailbox->signal_mask);
}

/* While it has a request out. */
static inline void nagi_thread_set_signal_mask(struct nagi_endpoint *endpoint, u64 mask)
{
	WRITE_ONCE(endpoint->mailbox->signal_mask, mask);
}

static inline bool nagi_thread_has_signals(const struct nagi_endpoint *endpoint)
{
	return READ_ONCE(endpoint->mailbox->signals_sent);
}

static inline u64 nagi_thread_take_signals(struct nagi_endpoint *endpoint)
{
	return xchg(&endpoint->mailbox->signals_sent, 0);
}

static inline void __user *nagi_thread_robust_list(const struct nagi_endpoint *endpoint)
{
	return u64_to_user_ptr(READ_ONCE(endpoint->mailbox->robust_list));
}

static inline void __user *nagi_thread_tid_to_clear(const struct nagi_endpoint *endpoint)
{
	return u64_to_user_ptr(READ_ONCE(endpoint->mailbox->tid_to_clear));
}

/* While it has a request out. */
static inline struct nagi_thread_view nagi_thread_view(const struct nagi_endpoint *endpoint)
{
	return (struct nagi_thread_view){ phys_to_virt(endpoint->mailbox->registers),
					  phys_to_virt(endpoint->mailbox->state) };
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
	smp_store_mb(endpoint->mailbox->maybe_pending, signals);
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
	return &endpoint->mailbox->usage;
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
	return endpoint->mailbox->limits.stack;
}

/* Returns whether they are new. */
static inline bool nagi_thread_set_limits(struct nagi_endpoint *endpoint,
					  const struct nagi_limits *limits)
{
	struct nagi_limits *known = &endpoint->mailbox->limits;

	if (limits->address_space == known->address_space && limits->data == known->data &&
	    limits->stack == known->stack && limits->locked == known->locked)
		return false;
	*known = *limits;
	return true;
}

static inline void nagi_thread_set_restrictions(struct nagi_endpoint *endpoint, u32 restrictions)
{
	endpoint->mailbox->restrictions = restrictions;
}

#endif

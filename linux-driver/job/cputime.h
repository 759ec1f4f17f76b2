/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps a thread's books on both sides. What it uses on the LWK goes on its shadow's, so that
 * Linux's timers and wait4 are true. What its shadow uses for it goes to the mailbox, for the LWK's
 * clocks. From its answer until it sleeps or has the next request, a shadow runs beside its thread.
 * That overlap must count once, or a CPU clock would outrun the wall. Callers have entered.
 */
#ifndef NAGI_JOB_CPUTIME_H
#define NAGI_JOB_CPUTIME_H

#include <linux/task_io_accounting_ops.h>
#include <linux/timex.h>

#include "linux-driver/job/shadow.h"
#include "linux-driver/link/thread.h"

/* The shadow is the caller's own, or its task is asleep. */
void nagi_charge(struct nagi_shadow *shadow);

/* The rest is for the shadow's own task. */
void nagi_open_books(struct nagi_shadow *shadow);
void nagi_book_call(struct nagi_shadow *shadow);
void nagi_book_wait(struct nagi_shadow *shadow);
void nagi_forget_io(const struct nagi_shadow *shadow);

static inline bool nagi_has_switched(const struct nagi_books *books)
{
	return current->nvcsw + current->nivcsw != books->sleeps + books->preemptions;
}

/* The sums change when any of their terms does. */
static inline u64 nagi_events_on_linux(void)
{
	return current->min_flt + current->maj_flt + task_io_get_inblock(current) +
	       task_io_get_oublock(current);
}

static inline u64 nagi_events_on_lwk(const struct nagi_endpoint *thread)
{
	return nagi_thread_faults(thread) + nagi_thread_sleeps(thread) +
	       nagi_thread_preemptions(thread);
}

/* Since the last lap. After a switch, an unknown part of that was another task's. */
static inline u64 nagi_lap_ns(struct nagi_books *books)
{
	const u64 start = books->lap_began;

	books->lap_began = get_cycles();
	if (nagi_has_switched(books))
		return 0;
	return mul_u64_u64_shr(books->lap_began - start, books->cycle_ns, 32);
}

static inline void nagi_books_before_answer(struct nagi_shadow *shadow)
{
	struct nagi_books *books = &shadow->books;
	struct nagi_usage *usage = nagi_thread_usage_on_linux(&shadow->endpoint);

	WRITE_ONCE(usage->system_ns, usage->system_ns + nagi_lap_ns(books));
	if (unlikely(nagi_has_switched(books) || nagi_events_on_linux() != books->linux_events))
		nagi_book_call(shadow);
}

static inline void nagi_books_after_poll(struct nagi_shadow *shadow, bool will_sleep)
{
	struct nagi_books *books = &shadow->books;

	WRITE_ONCE(books->overlap_ns, books->overlap_ns + nagi_lap_ns(books));
	if (will_sleep)
		smp_store_release(&books->is_asleep, true);
}

/* A task that is killed in its call leaves uncharged only what is not due here. */
static inline void nagi_books_before_request(struct nagi_shadow *shadow)
{
	struct nagi_books *books = &shadow->books;

	if (unlikely(books->is_asleep || nagi_has_switched(books) ||
		     shadow->request.operation == NAGI_EXIT ||
		     nagi_thread_run_cycles(&shadow->endpoint) >= books->due_at_cycles ||
		     nagi_events_on_lwk(&shadow->endpoint) != books->lwk_events))
		nagi_book_wait(shadow);
}

static inline void nagi_note_io(struct nagi_shadow *shadow)
{
#ifdef CONFIG_TASK_XACCT
	shadow->io_before = (struct nagi_io_counts){ current->ioac.rchar, current->ioac.wchar,
						     current->ioac.syscr, current->ioac.syscw };
#endif
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread changes its mask without a request, so Linux's copy goes stale. That is safe while the
 * shadow listens for signals: see struct nagi_mailbox. One that has heard a signal listens no more,
 * and its thread must ask, until the next answer or review. Callers have entered.
 */
#ifndef NAGI_JOB_SIGNALS_H
#define NAGI_JOB_SIGNALS_H

#include "arch/this/ordering.h"
#include "linux-driver/job/shadow.h"
#include "linux-driver/link/thread.h"

#define NAGI_ALL_SIGNALS (~0ULL)
#define NAGI_BLOCKABLE_SIGNALS (~(u64)(sigmask(SIGKILL) | sigmask(SIGSTOP)))

void nagi_signals_init(struct nagi_shadow *shadow);

/* Before the mailbox goes. The caller need not have entered. */
void nagi_stop_listening(struct nagi_shadow *shadow);

/* Brings Linux's copy of the mask up to date, and has the shadow listen again. */
void nagi_review_signals(struct nagi_shadow *shadow, struct task_struct *task);

/* The rest is for the shadow's own task. */

/* Those that are set to SIG_IGN. */
u64 nagi_ignored_signals(void);

/* An action has changed, on which every thread's listening depends. */
void nagi_recall_listeners(void);

/* Drops the signals that Linux would not have queued, had it known the mask. */
void nagi_drop_needless_signals(struct nagi_shadow *shadow);

void nagi_listen(struct nagi_shadow *shadow);
void nagi_follow_mask(struct nagi_shadow *shadow);
void nagi_hand_over_signals(struct nagi_shadow *shadow);
void nagi_await_sender(void);

/* Only the task itself replaces them. */
static inline struct sighand_struct *nagi_own_handlers(void)
{
	return rcu_dereference_protected(current->sighand, true);
}

static inline void nagi_block(u64 signals)
{
	if (unlikely(current->blocked.sig[0] != signals))
		sigprocmask(SIG_SETMASK, &(sigset_t){ { signals } }, NULL);
}

static inline u64 nagi_pending_for(const struct task_struct *task)
{
	return READ_ONCE(task->pending.signal.sig[0]) |
	       READ_ONCE(task->signal->shared_pending.signal.sig[0]);
}

/* While the proxy holds a signal, it keeps all others blocked. */
static inline void nagi_signals_before_answer(struct nagi_shadow *shadow, bool holds_signal)
{
	struct nagi_signal_state *state = &shadow->signals;
	const u64 published = READ_ONCE(state->maybe_pending);

	state->is_held = holds_signal;
	if (!holds_signal)
		nagi_block(state->mask);
	if (unlikely(published && published != nagi_pending_for(current)) ||
	    unlikely(current->ptrace))
		nagi_listen(shadow);

	/* Linux discards an ignored signal before any listener hears of it, unless it is in here.
	 */
	WRITE_ONCE(current->real_blocked.sig[0], state->discarded);
}

static inline void nagi_signals_before_request(struct nagi_shadow *shadow)
{
	struct nagi_signal_state *state = &shadow->signals;

	if (unlikely(nagi_thread_signal_mask(&shadow->endpoint) != smp_load_acquire(&state->mask)))
		nagi_follow_mask(shadow);
	if (!state->is_held)
		nagi_block(shadow->request.operation == NAGI_CLONE ? NAGI_BLOCKABLE_SIGNALS
								   : state->mask);

	/* A signal that is queued only for the sake of real_blocked must not interrupt the call. */
	smp_store_mb(current->real_blocked.sig[0], 0);
	if (!NAGI_LOCKING_IS_BARRIER || unlikely(spin_is_locked(&nagi_own_handlers()->siglock)))
		nagi_await_sender();
	if (unlikely(nagi_thread_has_signals(&shadow->endpoint)))
		nagi_hand_over_signals(shadow);
}

#endif

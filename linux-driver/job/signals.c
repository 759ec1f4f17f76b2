// SPDX-License-Identifier: GPL-2.0
/*
 * A shadow listens on the wait queue of signalfd. Linux wakes that for each signal that it queues,
 * before it picks a thread or finds the signal fatal. The queue's lock guards the state, and is
 * taken after siglock.
 */
#include "linux-driver/job/signals.h"

#include <linux/poll.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/job/tracing.h"

static_assert(_NSIG_WORDS == 1);

/* A card that has gone reads as all ones, and its shadows must still be killable. */
static u64 mask_of_thread(const struct nagi_shadow *shadow)
{
	return nagi_thread_signal_mask(&shadow->endpoint) & NAGI_BLOCKABLE_SIGNALS;
}

/*
 * For a signal that is not pending, a mask has no effect that Linux must act on. Those in @left
 * wait for the shadow's sigprocmask(), for which the thread is about to ask. A new mask means that
 * the thread has run, so the task is in the driver.
 */
static void follow_locked(struct nagi_shadow *shadow, u64 left)
{
	struct nagi_signal_state *state = &shadow->signals;
	unsigned long *blocked = &shadow->endpoint.task->blocked.sig[0];
	const u64 changed = (mask_of_thread(shadow) ^ state->mask) & ~left;

	if (changed && !state->is_held)
		WRITE_ONCE(*blocked, (*blocked & ~changed) | (~state->mask & changed));
	smp_store_release(&state->mask, state->mask ^ changed);
}

static void publish_pending(struct nagi_shadow *shadow, u64 signals)
{
	nagi_thread_set_maybe_pending(&shadow->endpoint, signals);
	follow_locked(shadow, signals & shadow->signals.maybe_pending);
	WRITE_ONCE(shadow->signals.maybe_pending, signals);
}

/* As for the doorbell, RCU keeps the LWK's memory. */
static int hear_signal(struct wait_queue_entry *listener, unsigned int mode, int flags, void *key)
{
	struct nagi_shadow *shadow = container_of(listener, struct nagi_shadow, signals.listener);

	/* A utility thread's every call comes this way, and concerns no other thread. The end of
	 * the queue has a key. */
	if (!key && nagi_is_dispatching())
		return 0;
	rcu_read_lock();
	if (!READ_ONCE(shadow->endpoint.link->dead))
		publish_pending(shadow, NAGI_ALL_SIGNALS);
	nagi_end_call_before_signal(shadow);
	rcu_read_unlock();
	list_del_init(&listener->entry);
	smp_store_release(&shadow->signals.queue, NULL);
	return 0;
}

void nagi_signals_init(struct nagi_shadow *shadow)
{
	init_waitqueue_func_entry(&shadow->signals.listener, hear_signal);
	shadow->signals.mask = mask_of_thread(shadow);
	shadow->signals.maybe_pending = NAGI_ALL_SIGNALS;
}

/* Linux wakes the queue before it frees it, and its memory stays a queue for a grace period. */
void nagi_stop_listening(struct nagi_shadow *shadow)
{
	struct wait_queue_head *queue;

	rcu_read_lock();
	queue = smp_load_acquire(&shadow->signals.queue);
	if (queue)
		remove_wait_queue(queue, &shadow->signals.listener);
	shadow->signals.queue = NULL;
	rcu_read_unlock();
}

static u64 signals_set_to(const struct sighand_struct *handlers, __sighandler_t handler)
{
	u64 signals = 0;

	for (int index = _NSIG; index-- > 0;)
		signals = signals << 1 | (handlers->action[index].sa.sa_handler == handler);
	return signals;
}

u64 nagi_ignored_signals(void)
{
	return signals_set_to(nagi_own_handlers(), SIG_IGN);
}

/* The first process of a namespace ignores all that it has no handler for. */
static u64 discarded_by(const struct task_struct *task, const struct sighand_struct *handlers)
{
	u64 by_default = task->signal->flags & SIGNAL_UNKILLABLE ? NAGI_BLOCKABLE_SIGNALS
								 : SIG_KERNEL_IGNORE_MASK;
	u64 signals = signals_set_to(handlers, SIG_IGN);

	for (; by_default; by_default &= by_default - 1) {
		if (handlers->action[__ffs(by_default)].sa.sa_handler == SIG_DFL)
			signals |= by_default & -by_default;
	}
	return signals;
}

/* Its real_blocked changes only with an answer, so between answers it cannot always listen. */
static void listen_locked(struct nagi_shadow *shadow, struct task_struct *task,
			  struct sighand_struct *handlers, bool is_answering)
{
	struct nagi_signal_state *state = &shadow->signals;
	struct wait_queue_head *queue = &handlers->signalfd_wqh;

	nagi_recall_signals(shadow);
	spin_lock(&queue->lock);
	if (!state->queue && IS_ENABLED(CONFIG_SIGNALFD)) {
		const u64 discarded = discarded_by(task, handlers);

		if (is_answering)
			state->discarded = discarded;
		if (state->discarded == discarded) {
			__add_wait_queue(queue, &state->listener);
			state->queue = queue;
		}
	}
	nagi_thread_set_traced(&shadow->endpoint, task->ptrace);
	if (state->queue == queue)
		publish_pending(shadow, task->ptrace ? NAGI_ALL_SIGNALS : nagi_pending_for(task));
	spin_unlock(&queue->lock);
}

void nagi_listen(struct nagi_shadow *shadow)
{
	spin_lock_irq(&nagi_own_handlers()->siglock);
	listen_locked(shadow, current, nagi_own_handlers(), true);
	spin_unlock_irq(&nagi_own_handlers()->siglock);
}

void nagi_review_signals(struct nagi_shadow *shadow, struct task_struct *task)
{
	struct sighand_struct *handlers;

	if (!READ_ONCE(shadow->signals.maybe_pending) && !READ_ONCE(task->ptrace) &&
	    nagi_thread_signal_mask(&shadow->endpoint) == READ_ONCE(shadow->signals.mask))
		return;
	rcu_read_lock();
	handlers = rcu_dereference(task->sighand);
	if (handlers) {
		spin_lock_irq(&handlers->siglock);
		if (handlers == rcu_access_pointer(task->sighand))
			listen_locked(shadow, task, handlers, false);
		spin_unlock_irq(&handlers->siglock);
	}
	rcu_read_unlock();
}

void nagi_recall_listeners(void)
{
	wake_up(&nagi_own_handlers()->signalfd_wqh);
}

void nagi_follow_mask(struct nagi_shadow *shadow)
{
	spin_lock_irq(&nagi_own_handlers()->signalfd_wqh.lock);
	follow_locked(shadow, shadow->signals.maybe_pending);
	shadow->signals.mask = mask_of_thread(shadow);
	spin_unlock_irq(&nagi_own_handlers()->signalfd_wqh.lock);
}

void nagi_await_sender(void)
{
	spin_lock_irq(&nagi_own_handlers()->siglock);
	spin_unlock_irq(&nagi_own_handlers()->siglock);
}

void nagi_drop_needless_signals(struct nagi_shadow *shadow)
{
	sigset_t kept;

	if (current->ptrace || !(nagi_pending_for(current) & shadow->signals.discarded))
		return;
	spin_lock_irq(&nagi_own_handlers()->siglock);
	kept.sig[0] = current->blocked.sig[0] | ~discarded_by(current, nagi_own_handlers());
	while (nagi_drop_signal(&kept))
		;
	listen_locked(shadow, current, nagi_own_handlers(), false);
	spin_unlock_irq(&nagi_own_handlers()->siglock);
}

/* It was sent while Linux had none of its number, so it is the oldest. */
static void move_to_front(int signal)
{
	struct sigqueue *queued;

	spin_lock_irq(&nagi_own_handlers()->siglock);
	list_for_each_entry_reverse(queued, &current->pending.list, list) {
		if (queued->info.si_signo == signal && queued->info.si_code == SI_TKILL) {
			list_move(&queued->list, &current->pending.list);
			break;
		}
	}
	spin_unlock_irq(&nagi_own_handlers()->siglock);
}

void nagi_hand_over_signals(struct nagi_shadow *shadow)
{
	for (u64 sent = nagi_thread_take_signals(&shadow->endpoint); sent; sent &= sent - 1) {
		kernel_siginfo_t info;

		clear_siginfo(&info);
		info.si_signo = __ffs(sent) + 1;
		info.si_code = SI_TKILL;
		info.si_pid = task_tgid_vnr(current);
		info.si_uid = from_kuid_munged(current_user_ns(), current_uid());

		/* Past RLIMIT_SIGPENDING, only a signal without its record can still be sent. */
		if (send_sig_info(info.si_signo, &info, current))
			send_sig(info.si_signo, current, 0);
		else if (info.si_signo >= SIGRTMIN)
			move_to_front(info.si_signo);
	}
}

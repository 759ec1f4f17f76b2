// SPDX-License-Identifier: GPL-2.0
/*
 * The shadow's side of a mailbox. An LWK thread runs only while its shadow is in here: when Linux
 * wants the shadow, it first waits for the thread's next request, and leaves with that.
 */
#include <linux/file.h>
#include <linux/sched/clock.h>
#include <linux/sched/stat.h>

#include "linux-driver/compat.h"
#include "linux-driver/bad_memory.h"
#include "linux-driver/job/affinity.h"
#include "linux-driver/job/budget.h"
#include "linux-driver/job/cputime.h"
#include "linux-driver/job/mirror.h"
#include "linux-driver/job/processor.h"
#include "linux-driver/job/review.h"
#include "linux-driver/job/shortage.h"
#include "linux-driver/job/watcher.h"
#include "linux-driver/job/window.h"

#define LOOKS_BETWEEN_PAUSES 512

#define LOOK_AT_CHILD_EVERY (HZ / 50)

static bool has_request(const struct nagi_mailbox *mailbox)
{
	return smp_load_acquire(&mailbox->asked) != mailbox->answered;
}

static void call_for_attention(struct nagi_mailbox *mailbox, enum nagi_attention why)
{
	atomic_fetch_or(why, (atomic_t *)&mailbox->attention);
}

static void ring(struct nagi_shadow *shadow)
{
	nagi_ring(shadow->space->lwk, READ_ONCE(shadow->mailbox->core), shadow->slot);
}

static void tell_thread(struct nagi_shadow *shadow)
{
	shadow->thread_told = true;
	call_for_attention(shadow->mailbox, NAGI_SHADOW_WANTED);
	ring(shadow);
}

size_t nagi_request_size(u32 operation)
{
	switch (operation) {
	case NAGI_RAISE_FAULT:
		return sizeof(struct nagi_signal);
	case NAGI_CLONE:
		return sizeof(struct nagi_clone);
	case NAGI_SET_AFFINITY:
		return sizeof(struct nagi_cpu_mask);
	case NAGI_AWAIT_PAGE:
		return sizeof(struct nagi_user_fault);
	case NAGI_TRACE:
		return sizeof(struct nagi_trace);
	case NAGI_WITHDRAW:
		return sizeof(struct nagi_frames);
	default:
		return 0;
	}
}

size_t nagi_answer_size(u32 operation)
{
	switch (operation) {
	case NAGI_TAKE_SIGNAL:
		return sizeof(struct nagi_signal);
	case NAGI_LOAD:
		return sizeof(struct nagi_image);
	case NAGI_GET_AFFINITY:
		return sizeof(struct nagi_cpu_mask);
	case NAGI_GET_WEIGHTS:
		return sizeof_field(union nagi_payload, weights);
	case NAGI_FIND_MAPPING:
		return sizeof(struct nagi_segment);
	case NAGI_RESOLVE:
		return sizeof(struct nagi_mirror_pages);
	case NAGI_WITHDRAW:
		return sizeof(struct nagi_frames);
	default:
		return 0;
	}
}

static void answer(struct nagi_shadow *shadow, long result)
{
	struct nagi_mailbox *mailbox = shadow->mailbox;

	memcpy(&mailbox->payload, &shadow->payload, nagi_answer_size(shadow->request.operation));
	if (shadow->request.operation == NAGI_FIND_PEER)
		mailbox->payload.peer.space_serial = shadow->peer_serial;
	shadow->request.operation = 0;
	nagi_publish_own_settings(shadow);
	nagi_wait_begin(shadow);
	mailbox->result = result;
	smp_store_release(&mailbox->answered, mailbox->asked);
	smp_mb(); /* Pairs with the barrier after the thread sets thread_asleep. */
	nagi_overlap_begin(shadow);
	if (READ_ONCE(mailbox->thread_asleep))
		ring(shadow);
	else
		shadow->failed_polls = 0; /* The thread is running, and so can come back soon. */
}

static bool poll_for_request(struct nagi_shadow *shadow)
{
	const u64 deadline = local_clock() + nagi_polling_ns(shadow->failed_polls++);

	for (; local_clock() < deadline && !need_resched() && single_task_running(); cpu_relax()) {
		for (int look = 0; look < LOOKS_BETWEEN_PAUSES; look++) {
			if (has_request(shadow->mailbox)) {
				shadow->failed_polls = 0;
				return true;
			}
		}
		if (!shadow->thread_told && signal_pending(current))
			break;
	}
	return false;
}

static int sleep_for_request(struct nagi_shadow *shadow)
{
	for (;;) {
		/* Its barrier pairs with the one after the thread posts a request. */
		set_current_state(shadow->thread_told ? TASK_KILLABLE | TASK_NOLOAD
						      : TASK_INTERRUPTIBLE);
		if (READ_ONCE(shadow->space->lwk->dead))
			return -ENXIO;
		if (has_request(shadow->mailbox))
			return 0;
		if (fatal_signal_pending(current))
			return -EINTR;

		if (!shadow->thread_told && signal_pending(current)) {
			__set_current_state(TASK_RUNNING);
			tell_thread(shadow);
		} else if (!shadow->thread_told && xchg(&shadow->has_timer_due, false)) {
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
	struct nagi_mailbox *mailbox = shadow->mailbox;
	const bool has_come = poll_for_request(shadow);
	int err = 0;

	nagi_overlap_end(shadow);
	if (!has_come) {
		WRITE_ONCE(mailbox->shadow_asleep, 1);
		err = sleep_for_request(shadow);
		__set_current_state(TASK_RUNNING);
		WRITE_ONCE(mailbox->shadow_asleep, 0);
	}
	if (!err && fatal_signal_pending(current))
		err = -EINTR;
	if (err == -EINTR)
		tell_thread(shadow);

	/* Linux releases the thread's robust locks and clears its id if it dies, and reports its
	 * time. */
	nagi_set_robust_list(u64_to_user_ptr(READ_ONCE(mailbox->robust_list)));
	current->clear_child_tid = u64_to_user_ptr(READ_ONCE(mailbox->tid_to_clear));
	nagi_charge(shadow);
	nagi_exchange_peak(shadow->space);
	if (err)
		return err;
	nagi_set_key_rights(READ_ONCE(mailbox->key_rights));
	nagi_note_io(shadow);
	shadow->request = mailbox->request;
	shadow->peer_serial = 0;
	WRITE_ONCE(shadow->space->recent_core, READ_ONCE(mailbox->core));
	memcpy(&shadow->payload, &mailbox->payload, nagi_request_size(shadow->request.operation));
	return 0;
}

static int take_child_locked(struct nagi_shadow *shadow, struct file *own_file)
{
	struct nagi_mailbox *mailbox = phys_to_virt(shadow->payload.clone.child.mailbox);
	struct nagi_space *space = own_file ? own_file->private_data : shadow->space;
	struct nagi_shadow *child = nagi_shadow_create(space, mailbox);

	if (IS_ERR(child))
		return PTR_ERR(child);
	if (own_file) {
		space->window_end = shadow->space->window_end;
		space->arena = shadow->space->arena;
		space->born_with_read_only = shadow->payload.clone.has_read_only;
		nagi_space_pair(space, mailbox);
	}
	shadow->mailbox->payload.clone.child.mailbox = 0;
	shadow->payload.clone.child.mailbox = child->slot;
	child->failed_polls = shadow->failed_polls;
	shadow->child = child;
	shadow->child_borrows = !own_file && (shadow->payload.clone.arguments[0] & CLONE_VFORK);
	return 0;
}

static int take_child(struct nagi_shadow *shadow)
{
	struct nagi_lwk *lwk = shadow->space->lwk;
	int token;
	int err;

	if (!(shadow->payload.clone.arguments[0] & CLONE_VM)) {
		struct file *file = nagi_space_create(shadow->space->job);

		if (IS_ERR(file))
			return PTR_ERR(file);
		shadow->child_file = file;
	}
	err = nagi_enter(lwk, &token) ? take_child_locked(shadow, shadow->child_file) : -ENXIO;
	nagi_leave(lwk, token);
	return err;
}

static void name_child(struct nagi_shadow *child, pid_t tid)
{
	struct nagi_space *space = child->space;
	int token;

	mutex_lock(&space->shadows_lock);
	if (nagi_enter(space->lwk, &token) && atomic_read(&child->state) != NAGI_SHADOW_GONE) {
		WRITE_ONCE(child->mailbox->born_as, tid);
		child->born_as = find_get_pid(tid);
	}
	nagi_leave(space->lwk, token);
	mutex_unlock(&space->shadows_lock);
}

/* One that is dead, stopped or frozen may never go on, or only after its parent. */
static bool can_go_on(pid_t pid)
{
	const struct task_struct *task;
	bool can;

	rcu_read_lock();
	task = pid_task(find_vpid(pid), PIDTYPE_PID);
	can = task && !(READ_ONCE(task->flags) & PF_EXITING) && !task->frozen &&
	      !(READ_ONCE(task->__state) & (__TASK_STOPPED | __TASK_TRACED | TASK_FROZEN));
	rcu_read_unlock();
	return can;
}

/* The parent may look into the child at once, and until then the child has no window at all. */
static void wait_for_window(struct nagi_space *child, pid_t pid)
{
	while (!wait_for_completion_killable_timeout(&child->adopted, LOOK_AT_CHILD_EVERY) &&
	       can_go_on(pid))
		;
}

static void settle_child(struct nagi_shadow *shadow, long result)
{
	const bool failed = result < 0;

	if (shadow->child_file && failed)
		nagi_space_end_if_unbound(shadow->child_file->private_data);
	else if (shadow->child && (failed || shadow->child_borrows))
		nagi_shadow_dismiss(shadow->child, NAGI_SHADOW_IDLE);
	else if (shadow->child)
		name_child(shadow->child, result);

	if (shadow->child_file && !failed)
		wait_for_window(shadow->child->space, result);
	nagi_shadow_drop_child(shadow);
}

static void let_go(struct nagi_shadow *shadow, u64 start, u64 end, u64 serial)
{
	struct nagi_space *space = nagi_space_with_serial(shadow->space->lwk, serial);

	if (space) {
		nagi_window_let_go(space, READ_ONCE(shadow->space->recent_core), start, end);
		nagi_space_put(space);
	}
}

/* Returns false if the request is for the proxy. */
static bool serve_here(struct nagi_shadow *shadow, struct file *window, long *result)
{
	struct nagi_space *space = shadow->space;
	const u64 *args = shadow->request.args;

	*result = 0;
	switch (shadow->request.operation) {
	case NAGI_RESOLVE:
		*result = nagi_mirror_resolve(space, args[0], args[1], &shadow->payload.mirror);
		return true;
	case NAGI_WITHDRAW:
		nagi_window_withdraw(space, args[0], args[1], &shadow->payload.frames);
		return true;
	case NAGI_SHOW_WINDOW:
		*result = nagi_window_show(window, args[0], args[1], args[2]);
		return true;
	case NAGI_MEND_WINDOW:
		*result = nagi_window_mend(window, args[0], args[1]);
		return true;
	case NAGI_LET_GO:
		let_go(shadow, args[0], args[1], args[2]);
		return true;
	case NAGI_FIND_MAPPING:
		*result = nagi_mirror_find(args[0], args[1], &shadow->payload.segment);
		return true;
	case NAGI_SHORTAGE:
		*result = nagi_relieve_shortage(space, args[0]);
		return true;
	case NAGI_ASK_ALLOWANCE:
		nagi_budget_ask(space, args[0]);
		return true;
	case NAGI_SET_AFFINITY:
		*result = nagi_set_affinity(shadow, args[0], &shadow->payload.cpus);
		return true;
	case NAGI_GET_AFFINITY:
		*result = nagi_get_affinity(shadow, args[0], &shadow->payload.cpus);
		return true;
	case NAGI_AWAIT_PAGE:
		*result = nagi_await_page(space, &shadow->payload.user_fault);
		return true;
	case NAGI_POST_EVENT:
		*result = nagi_post_event(shadow, args);
		return true;
	case NAGI_AWAIT_READERS:
		nagi_await_readers(shadow);
		return true;
	case NAGI_HELP_PAGING:
		*result = nagi_far_help(space, args[0]);
		return true;
	case NAGI_REPORT_BAD_PAGE:
		nagi_retire_page(PHYS_PFN(args[0]));
		return true;
	case NAGI_CLONE:
		*result = take_child(shadow);
		return *result != 0;
	default:
		return false;
	}
}

int nagi_shadow_serve(struct nagi_shadow *shadow, struct file *window, long result,
		      bool holds_signal)
{
	struct nagi_lwk *lwk = shadow->space->lwk;
	int token;
	int err;

	shadow->thread_told = false;
	do {
		if (shadow->request.operation == NAGI_CLONE)
			settle_child(shadow, result);
		err = -ENXIO;
		if (nagi_enter(lwk, &token)) {
			if (holds_signal)
				call_for_attention(shadow->mailbox, NAGI_SIGNAL_HELD);
			/* A thread that only ever faults must not keep Linux waiting. */
			if (!shadow->thread_told && signal_pending(current)) {
				shadow->thread_told = true;
				call_for_attention(shadow->mailbox, NAGI_SHADOW_WANTED);
			}
			answer(shadow, result);
			err = take_request(shadow);
		}
		nagi_leave(lwk, token);
		cond_resched();
	} while (!err && serve_here(shadow, window, &result));

	/* The proxy must never get to answer a request that was the driver's. */
	if (err)
		shadow->request.operation = 0;
	return err;
}

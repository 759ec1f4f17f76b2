// SPDX-License-Identifier: GPL-2.0
/* What a shadow can ask of the driver. All of it comes from a user, and is copied before it is
 * checked. */
#include "linux-driver/uapi/gate.h"

#include <linux/file.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "linux-driver/job/affinity.h"
#include "linux-driver/job/budget.h"
#include "linux-driver/job/cputime.h"
#include "linux-driver/job/exec.h"
#include "linux-driver/job/io.h"
#include "linux-driver/job/lifecycle.h"
#include "linux-driver/job/lookup.h"
#include "linux-driver/job/review.h"
#include "linux-driver/job/serve.h"
#include "linux-driver/job/ticket.h"
#include "linux-driver/job/tracing.h"
#include "linux-driver/job/utility.h"
#include "linux-driver/link/mailbox.h"
#include "linux-driver/link/thread.h"
#include "linux-driver/memory/sizes.h"
#include "linux-driver/uapi/inspect.h"
#include "linux-driver/uapi/userfaultfd.h"

#define MOST_COPIED SZ_1M

/* The job is told why and killed before this runs out. */
#define TIME_TO_BE_KILLED (5 * HZ)

/* The slot may go to a new thread at once, while this task still runs on the stack that belongs to
 * it. */
static void leave(struct nagi_gate_call *call)
{
	current->clear_child_tid = (int __user *)&call->exchange->head.is_leaving;
	put_user(1, current->clear_child_tid);
	nagi_shadow_dismiss(call->shadow, NAGI_ENDPOINT_BUSY);
}

static int exchange_request(struct nagi_gate_call *call)
{
	struct nagi_shadow *shadow = call->shadow;
	const int err = nagi_shadow_serve(shadow, call->window, call->head.result,
					  call->head.signal_caught);
	const size_t size = nagi_request_size(shadow->request.operation);

	if (err)
		return err;
	if (shadow->request.operation == NAGI_EXIT)
		leave(call);
	nagi_note_io(shadow);
	nagi_make_room_for(&call->space->window.sizes_lock, &shadow->request);
	if (copy_to_user(&call->exchange->request, &shadow->request, sizeof(shadow->request)) ||
	    (size && copy_to_user(&call->exchange->payload, &shadow->payload, size)))
		return -EFAULT;
	return 0;
}

static int serve(struct nagi_gate_call *call)
{
	struct nagi_shadow *shadow = call->shadow;
	const size_t size = nagi_answer_size(shadow->request.operation);

	if (!shadow->request.operation)
		return -EINVAL;
	if (size && copy_from_user(&shadow->payload, &call->exchange->payload, size))
		return -EFAULT;
	return exchange_request(call);
}

static int attach(struct nagi_gate_call *call)
{
	struct nagi_shadow *shadow = call->shadow;
	int token;

	smp_store_release(&shadow->endpoint.task, get_task_struct(current));
	smp_mb(); /* Either whoever picks the space as a victim finds the task, or we find the mark.
		   */
	if (READ_ONCE(call->space->is_victim))
		send_sig(SIGKILL, current, 1);
	nagi_index_shadow(shadow);
	if (nagi_enter(&call->space->lwk->link, &token)) {
		nagi_thread_set_ids(&shadow->endpoint, task_tgid_vnr(current),
				    task_pid_vnr(current));
		nagi_open_books(shadow);
		nagi_trace_from_start(shadow);
	}
	nagi_leave(&call->space->lwk->link, token);

	/* Threads that ended before an exec still count. */
	if (thread_group_empty(current) && READ_ONCE(current->signal->sum_sched_runtime))
		nagi_settle(call->space);
	nagi_inherit(shadow);
	nagi_join_census(shadow);
	nagi_ignore_affinity_so_far(shadow);
	nagi_review_start(call->space);
	call->head.result = 0;
	return exchange_request(call);
}

static int prepare_fork(struct nagi_gate_call *call)
{
	unsigned long gate;

	if (!call->shadow->child_file)
		return -EINVAL;
	gate = nagi_map_gate(call->shadow->child_file, &call->space->window);
	return IS_ERR_VALUE(gate) ? gate : put_user(gate, &call->exchange->head.value);
}

static int adopt(struct nagi_gate_call *call)
{
	struct nagi_space *space = call->space;
	int err;

	if (mutex_lock_killable(&space->life_lock))
		return -EINTR;
	err = nagi_space_tie(space);
	if (!err) {
		nagi_budget_join(space);
		err = nagi_window_open_in_child(call->window);
	}
	mutex_unlock(&space->life_lock);
	complete_all(&space->adopted);
	return err;
}

static int check_not_being_written(int descriptor)
{
	struct file *program = fget(descriptor);
	int err;

	if (!program)
		return -EBADF;
	err = atomic_read(&file_inode(program)->i_writecount) > 0 ? -ETXTBSY : 0;
	fput(program);
	return err;
}

static int prepare_exec(struct nagi_gate_call *call)
{
	struct nagi_job *job = call->space->job;
	int ticket, proxy;
	int err;

	if (call->shadow->request.operation != NAGI_EXECUTE)
		return -EINVAL;
	err = check_not_being_written(call->head.args[0]);
	if (err)
		return err;
	proxy = nagi_allocation_fails() ? -ENOMEM : get_unused_fd_flags(O_CLOEXEC);
	if (proxy < 0)
		return proxy;
	ticket = nagi_issue_ticket(job, call->window->f_op, NULL, call->shadow);
	if (ticket < 0) {
		put_unused_fd(proxy);
		return ticket;
	}
	fd_install(proxy, get_file(job->proxy));
	return put_user(ticket, &call->exchange->head.value)
		       ?: put_user(proxy, &call->exchange->head.result);
}

static int copy(const struct nagi_exchange_head *head, bool is_string)
{
	char __user *to = u64_to_user_ptr(head->args[0]);
	const char __user *from = u64_to_user_ptr(head->args[1]);
	const size_t size = head->args[2];
	char part[256];

	if (size > MOST_COPIED)
		return -EINVAL;
	for (size_t done = 0; done < size; done += sizeof(part)) {
		const size_t wanted = min(size - done, sizeof(part));
		const long length = is_string ? strncpy_from_user(part, from + done, wanted)
				    : copy_from_user(part, from + done, wanted) ? -EFAULT
										: wanted;

		if (length < 0 || copy_to_user(to + done, part, min_t(size_t, length + 1, wanted)))
			return -EFAULT;
		if (length < wanted)
			return done + length;
	}
	return is_string ? size : 0;
}

static int wake(struct nagi_gate_call *call)
{
	struct nagi_futex_wake wanted;

	if (!nagi_is_away(call->shadow))
		return -EINVAL;
	if (copy_from_user(&wanted, &call->exchange->payload, sizeof(wanted)))
		return -EFAULT;
	return nagi_wake_on_lwk(call->space, wanted);
}

static int act(struct nagi_gate_call *call)
{
	const u64 *args = call->head.args;

	switch (call->head.operation) {
	case NAGI_GATE_SERVE:
		return serve(call);
	case NAGI_GATE_ATTACH:
		return attach(call);
	case NAGI_GATE_PREPARE_FORK:
		return prepare_fork(call);
	case NAGI_GATE_PREPARE_EXEC:
		return prepare_exec(call);
	case NAGI_GATE_INQUIRE:
		return nagi_gate_inquire(call);
	case NAGI_GATE_FORGET_USE:
		return nagi_gate_forget_use(call);
	case NAGI_GATE_SETTLE:
		nagi_settle(call->space);
		return 0;
	case NAGI_GATE_FORGET_IO:
		nagi_forget_io(call->shadow);
		return 0;
	case NAGI_GATE_CLOSE:
		return nagi_close_keeping_locks(call->head.value);
	case NAGI_GATE_REOPEN:
		return nagi_reopen_program(call->head.value);
	case NAGI_GATE_WATCH:
		return nagi_watch_through(call->space, args[0], args[1]);
	case NAGI_GATE_NAME_PEER:
		return nagi_gate_name_peer(call);
	case NAGI_GATE_PREPARE_DUMP:
		return nagi_window_show_in_dump(call->window, args[0], args[1], args[2],
						call->head.value);
	case NAGI_GATE_COPY:
	case NAGI_GATE_COPY_STRING:
		return copy(&call->head, call->head.operation == NAGI_GATE_COPY_STRING);
	case NAGI_GATE_READ:
	case NAGI_GATE_WRITE:
		return nagi_io_in_parts(call->space->job, &call->head);
	case NAGI_GATE_WAKE:
		return wake(call);
	default:
		return -EINVAL;
	}
}

int nagi_gate_enter(struct file *file, loff_t start, loff_t end, int data_only)
{
	struct nagi_gate_call call = { .window = file, .space = file->private_data };
	int result;

	if (start < NAGI_GATE_OFFSET || start - NAGI_GATE_OFFSET >= NAGI_GATE_SIZE ||
	    !call.space->window.end || (current->flags & (PF_IO_WORKER | PF_KTHREAD)))
		return -EINVAL;
	start -= NAGI_GATE_OFFSET;
	call.exchange = u64_to_user_ptr(start ? call.space->window.end + start
					      : call.space->first_exchange);
	if (copy_from_user(&call.head, &call.exchange->head, sizeof(call.head)))
		return -EFAULT;
	if (call.head.operation == NAGI_GATE_ADOPT)
		return adopt(&call);

	/* The address space cannot end, and so neither can the space, while one of its tasks is in
	 * here. */
	if (READ_ONCE(call.space->mm) != current->mm)
		return -EINVAL;
	call.shadow = nagi_shadow_claim(call.space, call.head.slot,
					call.head.operation == NAGI_GATE_ATTACH ? NULL : current);
	if (!call.shadow)
		return -EINVAL;
	result = act(&call);
	nagi_shadow_unclaim(call.shadow);
	if (result == -ENXIO && READ_ONCE(call.space->lwk->link.dead))
		schedule_timeout_killable(TIME_TO_BE_KILLED);
	return result;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Before each request, ptrace waits until the stopped task has left its CPU, and the only way to
 * let that go on is to wake it. The scheduler has a tracepoint for both, which it calls under its
 * locks.
 */
#include <asm/syscall.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>

#include "linux-driver/base/events.h"
#include "linux-driver/job/lookup.h"
#include "linux-driver/job/tracing.h"
#include "linux-driver/job/utility.h"
#include "linux-driver/link/mailbox.h"
#include "linux-driver/link/thread.h"

enum stop {
	BETWEEN, /* For a signal, or because the tracer has asked. */
	AT_CALL,
	AT_OWN_CALL, /* The same, but the proxy has yet to make one of its own. */
	AT_EVENT,
};

static int event_of(const struct task_struct *task)
{
	const kernel_siginfo_t *why = task->last_siginfo;

	return why && why->si_signo == SIGTRAP && why->si_code > 0 ? why->si_code >> 8 : 0;
}

static enum stop stop_of(const struct task_struct *task)
{
	if (event_of(task))
		return event_of(task) == PTRACE_EVENT_STOP ? BETWEEN : AT_EVENT;
	if (task->ptrace_message == PTRACE_EVENTMSG_SYSCALL_ENTRY)
		return AT_OWN_CALL;
	return task->ptrace_message ? AT_CALL : BETWEEN;
}

static enum nagi_moment moment_of(const struct nagi_trace_state *trace)
{
	if (trace->stop == AT_CALL || trace->stop == AT_OWN_CALL)
		return trace->owes_end ? NAGI_AT_BEGINNING : NAGI_AT_END;
	return trace->stop == AT_EVENT ? NAGI_AT_EVENT : NAGI_BETWEEN_CALLS;
}

static bool is_interrupted(const struct pt_regs *own)
{
	const struct nagi_call_state call = nagi_own_call(own);

	return call.number >= 0 && nagi_is_interruption(call.result);
}

static bool is_transfer(long number)
{
	return number == __NR_read || number == __NR_write || number == __NR_pread64 ||
	       number == __NR_pwrite64;
}

/* What Linux would show for a call that waits on the LWK, or in the driver. */
static long interruption_of(long number)
{
	switch (number) {
	case __NR_nanosleep:
	case __NR_clock_nanosleep:
		return -ERESTART_RESTARTBLOCK;
	case __NR_futex:
	case __NR_futex_waitv:
		return -ERESTARTSYS;
	default:
		if (nagi_handler_ends_call(number))
			return -ERESTARTNOHAND;
		return is_transfer(number) ? -ERESTARTSYS : -ERESTARTNOINTR;
	}
}

/* Whether the task stands at the end of the very call that the thread is in. */
static bool has_made_call(struct nagi_shadow *shadow, long number)
{
	return shadow->request.operation == NAGI_FORWARD && shadow->tracing.stop != AT_OWN_CALL &&
	       nagi_own_call(&shadow->tracing.own).number == number;
}

static long result_so_far(struct nagi_shadow *shadow, long number)
{
	struct nagi_trace_state *trace = &shadow->tracing;

	if (trace->stop == AT_EVENT || (trace->stop != BETWEEN && trace->owes_end) ||
	    shadow->request.operation == NAGI_SHOW_CALL)
		return -ENOSYS;
	if (shadow->request.operation == NAGI_TAKE_SIGNAL)
		return interruption_of(number);
	if (has_made_call(shadow, number) ||
	    (shadow->request.operation == NAGI_FORWARD && is_interrupted(&trace->own)))
		return nagi_own_call(&trace->own).result;
	return -ERESTARTNOINTR;
}

static void lend(struct nagi_shadow *shadow, struct task_struct *task)
{
	const struct nagi_thread_view thread = nagi_thread_view(&shadow->endpoint);
	struct nagi_trace_state *trace = &shadow->tracing;
	bool is_at_call;
	long result;

	trace->own = *task_pt_regs(task);
	trace->stop = stop_of(task);
	is_at_call = trace->stop == AT_CALL || trace->stop == AT_OWN_CALL;
	if (is_at_call) {
		trace->owes_end = !trace->owes_end;
		task->ptrace_message = trace->owes_end ? PTRACE_EVENTMSG_SYSCALL_ENTRY
						       : PTRACE_EVENTMSG_SYSCALL_EXIT;
	} else if (event_of(task) == PTRACE_EVENT_EXEC && trace->exec.former_id) {
		task->ptrace_message = trace->exec.former_id;
	}
	result = result_so_far(shadow, nagi_call_in_progress(thread));
	trace->moment = moment_of(trace);
	trace->lacks_result = result == -ENOSYS && trace->moment != NAGI_AT_END;
	nagi_show_registers(task, thread, trace->moment, result);
	trace->shown = *task_pt_regs(task);
	if (is_at_call)
		trace->has_shown_result = !trace->owes_end && !is_interrupted(&trace->shown);
	trace->is_lent = true;
}

static bool runs_handler(const struct task_struct *task)
{
	const struct sighand_struct *handlers = rcu_dereference(task->sighand);
	const int signal = task->exit_code;
	__sighandler_t handler;

	if (signal < 1 || signal > _NSIG)
		return false;
	handler = handlers->action[signal - 1].sa.sa_handler;
	return handler != SIG_DFL && handler != SIG_IGN;
}

/* The tracer has seen the call interrupted or has never seen it, so it must seem to begin again. */
static bool call_goes_on_unseen(struct nagi_shadow *shadow, struct task_struct *task)
{
	const long number = nagi_call_in_progress(nagi_thread_view(&shadow->endpoint));

	if (has_made_call(shadow, number) && !is_interrupted(&shadow->tracing.own))
		return false;
	return number >= 0 && shadow->tracing.stop == BETWEEN && !shadow->tracing.owes_end &&
	       !shadow->tracing.has_shown_result && !runs_handler(task) &&
	       !(shadow->request.operation == NAGI_TAKE_SIGNAL && is_transfer(number));
}

static bool shows_beginning(u32 operation)
{
	return operation == NAGI_SHOW_CALL || operation == NAGI_SHOW_FILTERED;
}

/* Whether the forwarded call would be made, or made again, with what the tracer has replaced. */
static bool must_give_up_call(const struct nagi_shadow *shadow, struct task_struct *task,
			      long wanted_number)
{
	struct pt_regs *own = task_pt_regs(task);

	if (event_of(task) == PTRACE_EVENT_SECCOMP)
		return wanted_number != syscall_get_nr(task, own);
	if (shadow->tracing.stop == AT_OWN_CALL)
		return syscall_get_nr(task, own) != __NR_msync;
	return is_interrupted(own);
}

/* Past its beginning, a call that has no result yet gets one from the LWK. */
static void steer(struct nagi_shadow *shadow, struct task_struct *task)
{
	const struct nagi_thread_view thread = nagi_thread_view(&shadow->endpoint);
	struct nagi_trace_state *trace = &shadow->tracing;
	struct pt_regs wanted = *task_pt_regs(task);
	const long number = syscall_get_nr(task, &wanted);
	const bool lacks_result = nagi_call_in_progress(thread) >= 0 && number >= 0 &&
				  !shows_beginning(shadow->request.operation) &&
				  trace->lacks_result;

	nagi_steer(task, thread, trace->moment, lacks_result ? -ERESTARTNOINTR : 0);
	*task_pt_regs(task) = trace->own;
	if (shadow->request.operation != NAGI_FORWARD)
		return;
	if (must_give_up_call(shadow, task, number))
		nagi_end_own_call(task, NAGI_NOT_STARTED);
	else if (event_of(task) == PTRACE_EVENT_SECCOMP)
		nagi_change_own_arguments(task, &wanted);
}

static void take_back(struct nagi_shadow *shadow, struct task_struct *task)
{
	const struct nagi_thread_view thread = nagi_thread_view(&shadow->endpoint);
	struct nagi_trace_state *trace = &shadow->tracing;

	trace->wishes = nagi_take_wishes(task);
	if (!(trace->wishes & NAGI_SHOW_CALLS) || (trace->wishes & NAGI_SKIP_CALLS))
		trace->owes_end = trace->has_shown_result = false;
	else if (trace->stop == AT_EVENT)
		trace->owes_end = true;
	if (trace->has_lent_vectors)
		nagi_take_vectors(task, thread);
	nagi_take_breakpoints(task, thread);

	if (memcmp(task_pt_regs(task), &trace->shown, sizeof(trace->shown))) {
		steer(shadow, task);
	} else {
		*task_pt_regs(task) = trace->own;
		if ((trace->wishes & NAGI_SHOW_CALLS) && call_goes_on_unseen(shadow, task))
			set_task_syscall_work(task, SYSCALL_TRACE);
	}
	trace->is_lent = false;
	trace->has_lent_vectors = false;
	trace->was_stopped = shadow->endpoint.link->card;
	nagi_thread_set_wishes(&shadow->endpoint, trace->wishes);
	nagi_call_for_attention(&shadow->endpoint, NAGI_WAS_STOPPED);
}

static void before_request(struct nagi_shadow *shadow, struct task_struct *task)
{
	struct nagi_trace_state *trace = &shadow->tracing;

	if (nagi_is_away(shadow))
		return;
	if (!trace->is_lent)
		lend(shadow, task);

	/* A thread that was not traced sets them aside only when it has ceased to poll. */
	if (!trace->has_lent_vectors && nagi_has_request(&shadow->endpoint))
		trace->has_lent_vectors =
			nagi_show_vectors(task, nagi_thread_view(&shadow->endpoint));
}

/* The tracer has seen the task's own registers. It finds the thread on the LWK at its next stop. */
static void bring_back(struct nagi_shadow *shadow, struct task_struct *task)
{
	shadow->tracing.wishes = nagi_take_wishes(task);
	nagi_take_breakpoints(task, nagi_thread_view(&shadow->endpoint));
	nagi_thread_set_wishes(&shadow->endpoint, shadow->tracing.wishes);
	nagi_call_for_attention(&shadow->endpoint, NAGI_WAS_STOPPED);
	nagi_recall_for_tracer(shadow);
}

static void before_waking(struct nagi_shadow *shadow, struct task_struct *task)
{
	if (nagi_is_away(shadow) && task->ptrace && (READ_ONCE(task->__state) & __TASK_TRACED))
		bring_back(shadow, task);
	if (shadow->tracing.is_lent)
		take_back(shadow, task);
	if (shadow->request.operation == NAGI_SHOW_FILTERED &&
	    event_of(task) == PTRACE_EVENT_SECCOMP)
		nagi_end_own_call(task, 0);
}

static void with_shadow(struct task_struct *task,
			void (*act)(struct nagi_shadow *shadow, struct task_struct *task))
{
	struct nagi_shadow *shadow;

	rcu_read_lock();
	shadow = nagi_shadow_of(task);
	if (shadow) {
		raw_spin_lock(&shadow->tracing.lock);
		if (atomic_read(&shadow->endpoint.state) != NAGI_ENDPOINT_GONE)
			act(shadow, task);
		raw_spin_unlock(&shadow->tracing.lock);
	}
	rcu_read_unlock();
}

static void hear_wait(void *unused, struct task_struct *task)
{
	if (task_is_traced(task) && rcu_access_pointer(task->parent) == current &&
	    !READ_ONCE(task->on_cpu))
		with_shadow(task, before_request);
}

static void hear_waking(void *unused, struct task_struct *task)
{
	if (unlikely(READ_ONCE(task->__state) & (__TASK_TRACED | TASK_FROZEN)))
		with_shadow(task, before_waking);
}

void nagi_end_stops(struct nagi_shadow *shadow)
{
	raw_spin_lock_irq(&shadow->tracing.lock);
	raw_spin_unlock_irq(&shadow->tracing.lock);
}

/* Linux would stop the task for the signal before the LWK hears that the call has ended. */
void nagi_end_call_before_signal(struct nagi_shadow *shadow)
{
	struct task_struct *task = shadow->endpoint.task;
	const bool is_in_call =
		task == current ? in_task() : READ_ONCE(task->__state) & TASK_INTERRUPTIBLE;

	if (shadow->tracing.owes_end && task->ptrace && is_in_call &&
	    shadow->request.operation == NAGI_FORWARD &&
	    syscall_get_nr(task, task_pt_regs(task)) == shadow->request.number)
		set_task_syscall_work(task, SYSCALL_TRACE);
}

int nagi_stops_init(void)
{
	int err = nagi_listen_to_event("sched_waking", hear_waking);

	if (err)
		return err;
	nagi_debugging_init();
	err = nagi_listen_to_event("sched_wait_task", hear_wait);
	if (err)
		nagi_ignore_event("sched_waking", hear_waking);
	return err;
}

void nagi_stops_exit(void)
{
	nagi_ignore_event("sched_wait_task", hear_wait);
	nagi_ignore_event("sched_waking", hear_waking);
}

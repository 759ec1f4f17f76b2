// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/tracing.h"

#include <linux/freezer.h>

#include "linux-driver/job/signals.h"

/* The stop at the end of the gate's own call stands for either end of the program's. */
static void stop_on_leaving(void)
{
	set_syscall_work(SYSCALL_TRACE);
}

static bool show_call(struct nagi_shadow *shadow, bool has_ended)
{
	struct nagi_trace_state *trace = &shadow->tracing;

	if (!current->ptrace) {
		trace->wishes = 0;
		nagi_thread_set_wishes(&shadow->endpoint, 0);
	}
	if (!(trace->wishes & NAGI_SHOW_CALLS) || (has_ended && !trace->owes_end))
		return true;
	trace->owes_end = has_ended;
	if (!has_ended)
		nagi_block(NAGI_BLOCKABLE_SIGNALS);
	stop_on_leaving();
	return false;
}

static void show_fault(struct nagi_shadow *shadow)
{
	kernel_siginfo_t info;

	memcpy(&info, shadow->payload.signal.info, sizeof(info));
	nagi_show_debug_status(nagi_thread_view(&shadow->endpoint));
	send_sig_info(info.si_signo, &info, current);
}

/* The tracer has seen this signal already, or would not on Linux. */
static void die_unseen(int signal)
{
	struct sighand_struct *handlers = nagi_own_handlers();

	if (signal < 1 || signal > _NSIG || (current->signal->flags & SIGNAL_UNKILLABLE))
		return;
	spin_lock_irq(&handlers->siglock);
	handlers->action[signal - 1].sa.sa_handler = SIG_DFL;
	handlers->action[signal - 1].sa.sa_flags |= SA_IMMUTABLE;
	spin_unlock_irq(&handlers->siglock);
}

/*
 * On Linux a call whose beginning the tracer has seen is made, and only its wait is interrupted.
 * Here the signal would come first. So Linux forgets about it until the answer, or the next review.
 */
static void put_off_signals(struct nagi_shadow *shadow)
{
	spin_lock_irq(&nagi_own_handlers()->siglock);
	if (!(current->jobctl & (JOBCTL_PENDING_MASK | JOBCTL_TRAP_FREEZE)) && !freezing(current) &&
	    !fatal_signal_pending(current)) {
		clear_thread_flag(TIF_SIGPENDING);
		shadow->tracing.has_put_off_signals = true;
	}
	spin_unlock_irq(&nagi_own_handlers()->siglock);
}

void nagi_recall_signals(struct nagi_shadow *shadow)
{
	struct task_struct *task = shadow->endpoint.task;

	if (!shadow->tracing.has_put_off_signals)
		return;
	shadow->tracing.has_put_off_signals = false;
	if (task != current)
		nagi_end_call_before_signal(shadow);
	set_tsk_thread_flag(task, TIF_SIGPENDING);
	wake_up_process(task);
}

/* The caller has entered. */
static bool serve(struct nagi_shadow *shadow, long *result)
{
	switch (shadow->request.operation) {
	case NAGI_SHOW_CALL:
		return show_call(shadow, shadow->request.args[0]);
	case NAGI_SHOW_FAULT:
		show_fault(shadow);
		return false;
	case NAGI_EXECUTE:
		nagi_return_breakpoints();
		return false;
	case NAGI_DIE_OF:
		die_unseen((int)shadow->payload.signal.info[0]);
		return false;
	case NAGI_TAKE_SIGNAL:
		if (shadow->tracing.owes_end && signal_pending(current) &&
		    nagi_call_in_progress(nagi_thread_view(&shadow->endpoint)) >= 0)
			stop_on_leaving();
		return false;
	case NAGI_FORWARD:
		if (!task_sigpending(current))
			return false;
		if (shadow->tracing.owes_end) {
			put_off_signals(shadow);
			return false;
		}
		/* A tracer that changed the registers could no longer keep the call from being
		 * made. */
		*result = NAGI_NOT_STARTED;
		return true;
	default:
		return false;
	}
}

bool nagi_serve_for_tracer(struct nagi_shadow *shadow, long *result)
{
	bool is_served;
	int token;

	*result = 0;
	if (shadow->request.operation == NAGI_SHOW_START)
		return nagi_show_start(shadow, result);
	is_served = nagi_enter(shadow->endpoint.link, &token) && serve(shadow, result);
	nagi_leave(shadow->endpoint.link, token);
	return is_served;
}

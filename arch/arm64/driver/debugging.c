// SPDX-License-Identifier: GPL-2.0
/*
 * Before it stops a task for a signal, Linux forgets the call that it was in, and sets one that was
 * interrupted back to its SVC. The LWK keeps the call, and has the kind of interruption as its
 * result. This file translates between the two.
 */
#include "linux-driver/machine/debugging.h"

#include <asm/debug-monitors.h>
#include <linux/hw_breakpoint.h>
#include <linux/sched/task_stack.h>
#include <linux/unistd.h>

#include "arch/arm64/registers.h"
#include "ihk/abi/mailbox.h"

#define SVC_BYTES 4
#define CALL_NUMBER 8

/* At either end of a call, this says which it is. A tracer can neither see nor change its value. */
#define DIRECTION 7

/* The proxy has the address of its SVC there while it makes a forwarded call. */
#define PLACE_OF_OWN_CALL 9

static_assert(offsetof(struct nagi_registers, syndrome) == sizeof(struct user_pt_regs));
static_assert(ARM_MAX_BRP == NAGI_DEBUG_SLOTS && ARM_MAX_WRP == NAGI_DEBUG_SLOTS);

static bool is_in_call(const struct nagi_registers *registers)
{
	return registers->syndrome == NAGI_CALL_BEGUN || registers->syndrome == NAGI_CALL_FORWARDED;
}

static bool shows_direction(enum nagi_moment moment)
{
	return moment == NAGI_AT_BEGINNING || moment == NAGI_AT_END;
}

long nagi_call_in_progress(struct nagi_thread_view thread)
{
	const struct nagi_registers *registers = thread.registers;

	return is_in_call(registers) ? (u32)registers->call : -1L;
}

bool nagi_handler_ends_call(long number)
{
	return number == __NR_rt_sigsuspend || number == __NR_ppoll || number == __NR_pselect6 ||
	       number == __NR_msgrcv || number == __NR_msgsnd || number == __NR_restart_syscall;
}

struct nagi_call_state nagi_own_call(const struct pt_regs *own)
{
	const long number = own->regs[CALL_NUMBER];

	if (in_syscall(own))
		return (struct nagi_call_state){ own->syscallno, own->regs[0] };
	if (own->pc == own->regs[PLACE_OF_OWN_CALL] + SVC_BYTES)
		return (struct nagi_call_state){ number, own->regs[0] };
	if (own->pc != own->regs[PLACE_OF_OWN_CALL])
		return (struct nagi_call_state){ -1 };
	return (struct nagi_call_state){ number, nagi_handler_ends_call(number) ? -ERESTARTNOHAND
										: -ERESTARTSYS };
}

static void forget_call(struct pt_regs *shown, struct nagi_thread_state *state, bool lacks_result)
{
	if (in_syscall(shown) && (lacks_result || nagi_is_interruption(shown->regs[0]))) {
		if (!lacks_result)
			state->interruption = shown->regs[0];
		shown->regs[0] = shown->orig_x0;
		shown->pc -= SVC_BYTES;
		state->interrupted_at = shown->pc;
	}
	forget_syscall(shown);
}

void nagi_show_registers(struct task_struct *task, struct nagi_thread_view thread,
			 enum nagi_moment moment, long result)
{
	struct nagi_thread_state *state = thread.state;
	const struct nagi_registers *from = state->is_steered ? &state->steered : thread.registers;
	const bool lacks_result = is_in_call(from) && result == -ENOSYS && moment != NAGI_AT_END;
	const bool has_call =
		state->is_steered || is_in_call(from) || from->syndrome == NAGI_CALL_ENDED;
	struct pt_regs *to = task_pt_regs(task);

	memcpy(&to->user_regs, from, sizeof(to->user_regs));
	to->pstate &= NAGI_FLAGS_OF_A_PROGRAM;
	to->orig_x0 = from->first_argument;
	to->syscallno = has_call ? from->call : NO_SYSCALL;
	if (!state->is_steered && is_in_call(from) && !lacks_result)
		to->regs[0] = result;
	else if (lacks_result && in_syscall(to))
		to->regs[0] = to->orig_x0;

	state->interruption = -ERESTARTNOINTR;
	if (moment == NAGI_BETWEEN_CALLS)
		forget_call(to, state, lacks_result);
	else if (shows_direction(moment))
		to->regs[DIRECTION] = moment == NAGI_AT_END;

	task->thread.uw.tp_value = state->thread_pointer;
	if (task == current)
		write_sysreg(state->thread_pointer, tpidr_el0);
}

u32 nagi_take_wishes(struct task_struct *task)
{
	u32 wishes = 0;

	if (test_task_syscall_work(task, SYSCALL_TRACE))
		wishes |= NAGI_SHOW_CALLS;
	if (test_task_syscall_work(task, SYSCALL_EMU))
		wishes |= NAGI_SHOW_CALLS | NAGI_SKIP_CALLS;
	if (test_and_clear_tsk_thread_flag(task, TIF_SINGLESTEP))
		wishes |= NAGI_STEP;
	clear_task_syscall_work(task, SYSCALL_TRACE);
	clear_task_syscall_work(task, SYSCALL_EMU);
	task_pt_regs(task)->pstate &= ~DBG_SPSR_SS;
	return wishes;
}

/* A debugger that calls a function comes back to the SVC only at a later stop. */
static void recall_call(struct nagi_registers *to, const struct nagi_thread_state *state)
{
	if (!state->interrupted_at || to->pc != state->interrupted_at)
		return;
	to->call = to->x[CALL_NUMBER];
	to->first_argument = to->x[0];
	to->x[0] = state->interruption;
	to->pc += SVC_BYTES;
}

void nagi_steer(struct task_struct *task, struct nagi_thread_view thread, enum nagi_moment moment,
		long result)
{
	const struct nagi_registers *own = thread.registers;
	const struct pt_regs *from = task_pt_regs(task);
	struct nagi_thread_state *state = thread.state;
	struct nagi_registers *to = &state->steered;
	const u64 hidden = (state->is_steered ? to : own)->x[DIRECTION];

	memcpy(to, &from->user_regs, sizeof(from->user_regs));
	to->syndrome = is_in_call(own) ? own->syndrome : 0;
	to->call = from->syscallno;
	to->first_argument = moment == NAGI_AT_END ? from->orig_x0 : from->regs[0];
	if (shows_direction(moment))
		to->x[DIRECTION] = hidden;
	if (result) {
		to->x[0] = result;
		to->x[CALL_NUMBER] = to->call;
	} else if (moment == NAGI_BETWEEN_CALLS) {
		recall_call(to, state);
	}
	smp_store_release(&state->is_steered, true);
}

/* Returns whether any is enabled. */
static bool take_slots(struct perf_event *const *points, struct nagi_debug_slots *slots)
{
	bool has_any = false;

	for (int index = 0; index < NAGI_DEBUG_SLOTS; index++) {
		const struct perf_event *point = points[index];

		slots->controls[index] = 0;
		if (!point || point->attr.disabled)
			continue;
		slots->addresses[index] = point->hw.info.address;
		slots->controls[index] =
			encode_ctrl_reg(point->hw.info.ctrl) & NAGI_BYTES_AND_ACCESS;
		has_any = true;
	}
	return has_any;
}

/* A watchpoint strikes before the access, so the proxy would never get past one. */
void nagi_take_breakpoints(struct task_struct *task, struct nagi_thread_view thread)
{
	struct nagi_thread_state *state = thread.state;
	struct debug_info *debug = &task->thread.debug;

	debug->wps_disabled = take_slots(debug->hbp_watch, &state->watchpoints);
	state->has_breakpoints =
		take_slots(debug->hbp_break, &state->breakpoints) || debug->wps_disabled;
}

void nagi_return_breakpoints(void)
{
	current->thread.debug.wps_disabled = false;
}

/* The signal says it all. */
void nagi_show_debug_status(struct nagi_thread_view thread)
{
}

void nagi_end_own_call(struct task_struct *task, long result)
{
	struct pt_regs *own = task_pt_regs(task);

	if (own->pc == own->regs[PLACE_OF_OWN_CALL])
		own->pc += SVC_BYTES;
	own->regs[0] = result;
	forget_syscall(own);
}

void nagi_change_own_arguments(struct task_struct *task, const struct pt_regs *from)
{
	struct pt_regs *own = task_pt_regs(task);

	memcpy(own->regs, from->regs, 6 * sizeof(*own->regs));
	own->orig_x0 = from->regs[0];
}

// SPDX-License-Identifier: GPL-2.0
/* The other half is in arch/arm64/proxy/entry.S. */
#include "linux-driver/machine/diversion.h"

#include <asm/insn-def.h>
#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "arch/arm64/registers.h"

bool nagi_dispatch_stops_calls(void)
{
	return false;
}

/* If the registers cannot be read, the call is made and returns to the proxy. */
static void resume_program(struct pt_regs *registers)
{
	struct user_pt_regs wanted;

	if (copy_from_user_nofault(&wanted, (const void __user *)registers->regs[0],
				   sizeof(wanted)))
		return;
	wanted.pstate = (wanted.pstate & NAGI_FLAGS_OF_A_PROGRAM) |
			(registers->pstate & ~NAGI_FLAGS_OF_A_PROGRAM);
	registers->user_regs = wanted;
	forget_syscall(registers);
}

/* The proxy leaves an instruction that faults to the LWK. */
static void fault_at_call(struct pt_regs *registers)
{
	struct kernel_siginfo info;

	registers->pc -= AARCH64_INSN_SIZE;
	clear_siginfo(&info);
	info.si_signo = SIGILL;
	info.si_code = ILL_ILLTRP;
	send_sig_info(SIGILL, &info, current);
}

/* A call leaves no register free, so all go to the stack. That may be swapped out, or a child's
 * too. */
bool nagi_divert_call(const struct nagi_diversion *diversion)
{
	const unsigned long saved = diversion->stack - sizeof(struct user_pt_regs);
	struct pt_regs *registers = current_pt_regs();

	if (diversion->stack_bottom <= registers->sp && registers->sp <= diversion->stack) {
		if (registers->pc == diversion->entry - AARCH64_INSN_SIZE)
			resume_program(registers);
		return false;
	}
	registers->regs[0] = registers->orig_x0;
	forget_syscall(registers);
	if (copy_to_user_nofault((void __user *)saved, &registers->user_regs,
				 sizeof(registers->user_regs))) {
		fault_at_call(registers);
		return false;
	}
	registers->sp = saved;
	registers->pc = diversion->entry;
	return true;
}

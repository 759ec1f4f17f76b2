// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/machine/diversion.h"

#include <linux/compat.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>

bool nagi_dispatch_stops_calls(void)
{
	return true;
}

/* SYSCALL has put the return address into rcx, and has destroyed r11. */
bool nagi_divert_call(const struct nagi_diversion *diversion)
{
	struct pt_regs *registers = current_pt_regs();

	if (in_ia32_syscall() || (registers->flags & X86_EFLAGS_TF))
		return false;
	registers->r11 = registers->sp;
	registers->sp = diversion->stack;
	registers->ip = diversion->entry;
	registers->orig_ax = -1;
	return true;
}

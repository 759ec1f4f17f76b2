// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

bool probe(const struct task_struct *task)
{
	return task->syscall_dispatch.on_dispatch;
}

// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

void probe(struct task_struct *task)
{
	task->futex.robust_list = NULL;
}

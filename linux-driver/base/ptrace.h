/* SPDX-License-Identifier: GPL-2.0 */
/* Asks Linux whether the caller may reach into another process's memory. */
#ifndef NAGI_BASE_PTRACE_H
#define NAGI_BASE_PTRACE_H

#include <linux/sched.h>

int nagi_ptrace_init(void);
void nagi_ptrace_exit(void);

/*
 * -EACCES: it may not. -ENOENT: no thread of @process that the caller can name has that address
 * space. Hold no lock, for it waits for an exec to end.
 */
int nagi_may_reach(struct pid *process, struct mm_struct *mm);

#endif

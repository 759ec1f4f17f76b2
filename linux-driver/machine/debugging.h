/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts an LWK thread's registers where Linux keeps those of its shadow, and takes them back.
 * arch/NAME/driver provides it. None of it sleeps, and the task must not run meanwhile.
 */
#ifndef NAGI_MACHINE_DEBUGGING_H
#define NAGI_MACHINE_DEBUGGING_H

#include <linux/sched.h>

/* The two records that a mailbox names, and the area that the second names. */
struct nagi_thread_view {
	const void *registers;
	void *state;
	void *vectors;
};

void nagi_debugging_init(void);

/* As the LWK sees it. It never changes. */
u64 nagi_address_of_vectors(const void *state);

/* The number of the call that the thread is in the middle of, or -1. */
long nagi_call_in_progress(struct nagi_thread_view thread);

/* @result stands for that of a call in progress. */
void nagi_show_registers(struct task_struct *task, struct nagi_thread_view thread, long result);

/* For another task than the caller. Returns false unless the thread has set them aside. */
bool nagi_show_vectors(struct task_struct *task, struct nagi_thread_view thread);

/* Returns how a tracer has let the task go on, as enum nagi_tracer_wish, and undoes that. */
u32 nagi_take_wishes(struct task_struct *task);

/* The thread goes on with the task's registers. If @result is not zero, it stands for theirs. */
void nagi_steer(struct task_struct *task, struct nagi_thread_view thread, long result);
void nagi_take_vectors(struct task_struct *task, struct nagi_thread_view thread);
void nagi_take_breakpoints(const struct task_struct *task, struct nagi_thread_view thread);

/* Tells the caller's tracer which breakpoint has struck, if any has. */
void nagi_show_debug_status(struct nagi_thread_view thread);

/* The task's own call gives @result, and is neither made nor restarted. */
void nagi_end_own_call(struct task_struct *task, long result);
void nagi_change_own_arguments(struct task_struct *task, const struct pt_regs *from);

/* After this, Linux has all of the caller's registers in memory, until it returns to user space. */
void nagi_save_own_vectors(void);

#endif

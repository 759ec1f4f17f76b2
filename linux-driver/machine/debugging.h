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

/* Where a stop finds a thread. What Linux shows of a call may depend on it. */
enum nagi_moment {
	NAGI_BETWEEN_CALLS, /* For a signal, or because the tracer has asked. */
	NAGI_AT_BEGINNING,
	NAGI_AT_END,
	NAGI_AT_EVENT,
};

struct nagi_call_state {
	long number; /* Or -1. */
	long result;
};

static inline bool nagi_is_interruption(long result)
{
	return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
}

void nagi_debugging_init(void);

/* As the LWK sees it. It never changes. */
u64 nagi_address_of_vectors(const void *state);

/* The number of the call that the thread is in the middle of, or -1. */
long nagi_call_in_progress(struct nagi_thread_view thread);

/* Whether a signal's handler ends that call, in spite of SA_RESTART. */
bool nagi_handler_ends_call(long number);

/* What a stopped shadow's own registers say of the call that it is in, or has just left. */
struct nagi_call_state nagi_own_call(const struct pt_regs *own);

/* @result stands for that of a call in progress. -ENOSYS: it has none yet. */
void nagi_show_registers(struct task_struct *task, struct nagi_thread_view thread,
			 enum nagi_moment moment, long result);

/* For another task than the caller. Returns false unless the thread has set them aside. */
bool nagi_show_vectors(struct task_struct *task, struct nagi_thread_view thread);

/* Returns how a tracer has let the task go on, as enum nagi_tracer_wish, and undoes that. */
u32 nagi_take_wishes(struct task_struct *task);

/* The thread goes on with the task's registers. If @result is not zero, it stands for theirs. */
void nagi_steer(struct task_struct *task, struct nagi_thread_view thread, enum nagi_moment moment,
		long result);
void nagi_take_vectors(struct task_struct *task, struct nagi_thread_view thread);
void nagi_take_breakpoints(struct task_struct *task, struct nagi_thread_view thread);

/* Before the caller's exec, after which Linux itself may run the program. */
void nagi_return_breakpoints(void);

/* Tells the caller's tracer which breakpoint has struck, if any has. */
void nagi_show_debug_status(struct nagi_thread_view thread);

/* The task's own call gives @result, and is neither made nor restarted. */
void nagi_end_own_call(struct task_struct *task, long result);
void nagi_change_own_arguments(struct task_struct *task, const struct pt_regs *from);

/* After this, Linux has all of the caller's registers in memory, until it returns to user space. */
void nagi_save_own_vectors(void);

#endif

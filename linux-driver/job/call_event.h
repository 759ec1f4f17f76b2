/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Without Syscall User Dispatch, a utility thread's calls are caught on the tracepoint sys_enter.
 * Linux then takes a slower path for every call of every task, so the driver listens only while
 * there is such a thread.
 */
#ifndef NAGI_JOB_CALL_EVENT_H
#define NAGI_JOB_CALL_EVENT_H

/* Once for each utility thread. The first may sleep, and the second does not. */
int nagi_hold_call_event(void);
void nagi_release_call_event(void);

/* Once no shadow is left. */
void nagi_call_event_exit(void);

#endif

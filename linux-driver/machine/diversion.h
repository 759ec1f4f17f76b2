/* SPDX-License-Identifier: GPL-2.0 */
/* How a utility thread's system calls come to its proxy. arch/NAME/driver provides it. */
#ifndef NAGI_MACHINE_DIVERSION_H
#define NAGI_MACHINE_DIVERSION_H

#include <linux/types.h>

/* See struct nagi_utility_places. */
struct nagi_diversion {
	unsigned long entry, stack, stack_bottom;
};

/*
 * Whether the proxy has Syscall User Dispatch stop its program's calls. If not, nagi_divert_call()
 * must see each call of the task as it begins, the proxy's own among them.
 */
bool nagi_dispatch_stops_calls(void);

/*
 * The caller goes on at the entry, on the stack, and can find there where it was. Returns false
 * unless the call is an ordinary one of the program's. It does not sleep.
 */
bool nagi_divert_call(const struct nagi_diversion *diversion);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Linux's tracepoints, for what it has no notifier. One that this kernel lacks is never heard. */
#ifndef NAGI_BASE_EVENTS_H
#define NAGI_BASE_EVENTS_H

#include <linux/types.h>

bool nagi_has_event(const char *name);

/* @listener gets a null pointer and then the event's arguments. It may not sleep. */
int nagi_listen_to_event(const char *name, void *listener);

/* On return the listener runs no more. */
void nagi_ignore_event(const char *name, void *listener);

#endif

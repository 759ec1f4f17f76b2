/* SPDX-License-Identifier: GPL-2.0 */
/* A watcher's file, which passes for the userfaultfd that it wraps. */
#ifndef NAGI_UAPI_USERFAULTFD_H
#define NAGI_UAPI_USERFAULTFD_H

#include "linux-driver/job/watcher.h"

/* Returns a descriptor. */
int nagi_watch_through(struct nagi_space *space, unsigned int userfaultfd, unsigned int flags);

/* userfaultfd_control.c */
long nagi_watcher_ioctl(struct file *file, unsigned int command, unsigned long argument);

#endif

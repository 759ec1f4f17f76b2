/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Linux holds RLIMIT_AS and RLIMIT_DATA against its counts of an address space, which here are the
 * window's and the proxy's. The LWK enforces both for the program. So whenever a count would be in
 * the way, it is set back. Linux uses them for nothing else but to show them.
 */
#ifndef NAGI_MEMORY_SIZES_H
#define NAGI_MEMORY_SIZES_H

#include <linux/fs.h>

#include "ihk/abi/request.h"

/* Before the calling proxy serves the request. @lock is the sizes_lock of its own window. */
void nagi_make_room_for(struct mutex *lock, const struct nagi_request *request);

/* As vm_mmap(), whatever the limit. */
unsigned long nagi_map_past_limit(struct mutex *lock, struct file *file, unsigned long address,
				  unsigned long size, unsigned long rights, unsigned long flags,
				  unsigned long offset);

#endif

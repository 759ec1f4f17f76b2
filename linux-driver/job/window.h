/* SPDX-License-Identifier: GPL-2.0 */
/* The window shows LWK memory in the proxy. Each page lies at the file offset that is its address.
 */
#ifndef NAGI_JOB_WINDOW_H
#define NAGI_JOB_WINDOW_H

#include "linux-driver/job/space.h"

#define NAGI_GATE_OFFSET (1LL << 56)

int nagi_window_mmap(struct file *file, struct vm_area_struct *vma);
unsigned long nagi_map_gate(struct file *file, struct nagi_space *own); /* The caller's. */

/* These change the caller's mappings. */
int nagi_window_show(struct file *file, unsigned long start, unsigned long end,
		     unsigned long rights);
int nagi_window_show_in_dump(struct file *file, unsigned long start, unsigned long end,
			     unsigned long rights, u32 flags);

/* Returns 1 if there was a hole to cover. */
int nagi_window_mend(struct file *file, unsigned long start, unsigned long end);

/* For a forked child, which inherits no window. */
int nagi_window_open_in_child(struct file *file);

/* Leaves in @frames those that Linux has let go of, and keeps the others in quarantine. */
void nagi_window_withdraw(struct nagi_space *space, unsigned long start, unsigned long end,
			  struct nagi_frames *frames);

/* The pages that Linux has not pinned are no longer seen. Returns whether there were any. */
bool nagi_window_let_go(struct nagi_space *space, int core, u64 start, u64 end);

/* From now on Linux writes to no page that the LWK guards, and has none of the range mapped. */
int nagi_window_guard(struct nagi_space *space, unsigned long start, unsigned long end);

/* Unmaps every page, also one that a fault under way has found. */
void nagi_window_empty(struct nagi_space *space);

/* For good. */
void nagi_window_close(struct nagi_space *space);

/* window_fault.c */
vm_fault_t nagi_window_fault(struct vm_fault *fault);
vm_fault_t nagi_window_first_write(struct vm_fault *fault);

/* For what Linux cannot get by a fault: a command line, or a page that a debugger forces. */
int nagi_window_access(struct vm_area_struct *vma, unsigned long address, void *buffer, int size,
		       int write);

/* dump.c. As the name of a mapping, which Linux asks for when all threads have stopped for a core
 * dump. */
const char *nagi_name_for_dump(struct vm_area_struct *vma);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The window shows LWK memory in the proxy. Each page lies at the file offset that is its address.
 */
#ifndef NAGI_MEMORY_WINDOW_H
#define NAGI_MEMORY_WINDOW_H

#include <linux/mm.h>

#include "linux-driver/link/remote.h"
#include "linux-driver/machine/processor.h"
#include "linux-driver/memory/cover.h"

#define NAGI_GATE_OFFSET (1LL << 56)

/* As in vm_operations_struct. Whether a missing page may be backed is not for the window to say. */
struct nagi_window_ops {
	vm_fault_t (*fault)(struct vm_fault *fault);

	/* For what Linux cannot get by a fault: a command line, or a page that a debugger forces.
	 */
	int (*access)(struct vm_area_struct *vma, unsigned long address, void *buffer, int size,
		      int write);
	const char *(*name_for_dump)(struct vm_area_struct *vma);

	/* Whether it may show anything there. A child can inherit a mapping of it, for one. */
	bool (*covers)(const struct vm_area_struct *vma, unsigned long address);
};

struct nagi_window {
	struct nagi_remote *remote;
	const struct nagi_window_ops *ops;
	struct address_space mapping;
	unsigned long end;
	bool has_upper_gate;
	struct nagi_window_plan plan; /* If it is a forked child's. */
	bool guards_writes;	      /* Linux then asks before it first writes to each page. */
	unsigned long next_fault;
	struct nagi_cover shown; /* All that it has ever mapped. */
	struct mutex sizes_lock;

	struct mutex mapper_lock;   /* For the next three. */
	struct task_struct *mapper; /* Only the driver maps the file. */
	bool mapping_for_dump;
	unsigned int mapping_key;

	struct rw_semaphore lock; /* Held to read the LWK's page table. */
	u64 page_table;		  /* Zero once the window is closed. */
};

/* Makes @file the one that backs it. */
void nagi_window_init(struct nagi_window *window, struct file *file, struct nagi_remote *remote,
		      const struct nagi_window_ops *ops);

static inline struct nagi_window *nagi_window_of(const struct file *file)
{
	return container_of(file->f_mapping, struct nagi_window, mapping);
}

/* A gate counts too. */
bool nagi_is_window(const struct vm_area_struct *vma);

int nagi_window_mmap(struct file *file, struct vm_area_struct *vma);
unsigned long nagi_map_gate(struct file *file, struct nagi_window *own); /* The caller's. */

/* These change the caller's mappings. */
int nagi_window_show(struct file *file, unsigned long start, unsigned long end,
		     unsigned long rights);
int nagi_window_show_in_dump(struct file *file, unsigned long start, unsigned long end,
			     unsigned long rights, u32 flags);

/* Returns 1 if there was a hole to cover. */
int nagi_window_mend(struct file *file, unsigned long start, unsigned long end);

/* For a forked child, which inherits none of the mappings. It makes the second call itself. */
void nagi_window_inherit(struct nagi_window *window, const struct nagi_window *parent,
			 const struct nagi_window_plan *plan);
int nagi_window_open_in_child(struct file *file);

/* For pages that the LWK has taken out of its table. */
void nagi_window_unmap(struct nagi_window *window, unsigned long start, unsigned long end);

/* The pages that Linux has not pinned are no longer seen. Returns whether there were any. */
bool nagi_window_let_go(struct nagi_window *window, int core, u64 start, u64 end);

/* From now on Linux writes to no page that the LWK guards, and has none of the range mapped. */
int nagi_window_guard(struct nagi_window *window, struct mm_struct *mm, unsigned long start,
		      unsigned long end);

/* Unmaps every page, also one that a fault under way has found. */
void nagi_window_empty(struct nagi_window *window);

/* For good. */
void nagi_window_close(struct nagi_window *window);

enum nagi_sight {
	NAGI_PAGE_FOUND,
	NAGI_PAGE_ABSENT,
	NAGI_PAGE_NOT_READY
};

/* window_fault.c. Maps the page and some that follow, if @sight comes out as NAGI_PAGE_FOUND. */
int nagi_window_insert(struct nagi_window *window, struct vm_fault *fault, enum nagi_sight *sight);
vm_fault_t nagi_window_first_write(struct vm_fault *fault);

/*
 * Lists the pages that are ready, as for NAGI_RESOLVE, and maps none. Linux still invalidates their
 * addresses before any goes.
 */
void nagi_window_look(struct vm_area_struct *vma, unsigned long start, unsigned int count,
		      u64 *pages);

/* Within a page that is present. It disturbs no core but a card's, for anyone may read a command
 * line. */
bool nagi_window_read(struct nagi_window *window, unsigned long address, void *buffer, int size);

/* Adds the LWK's memory in the range to the total and to its nodes. -ESRCH: the window is closed.
 */
int nagi_window_count(struct nagi_window *window, u64 start, u64 end,
		      struct nagi_resident_facts *facts);

/* The bytes that were backed ahead of use, and never touched. */
s64 nagi_window_untouched(struct nagi_window *window);

#endif

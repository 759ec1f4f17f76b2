/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A space pairs a proxy's address space with its twin in the LWK. Its file is a ticket until a
 * process binds it, and then backs that process's window and gate. The space ends with the proxy's
 * address space, or with the file if none has bound it.
 */
#ifndef NAGI_JOB_SPACE_H
#define NAGI_JOB_SPACE_H

#include <linux/mmu_notifier.h>

#include "linux-driver/job/job.h"

/* Under the budgets' lock. */
struct nagi_space_budget {
	struct list_head link;
	struct mem_cgroup *cgroup;
	bool has_joined;
	bool is_frozen; /* The twin is ending, and its record is out of reach. */
	bool is_limited;
	bool is_reviewed;
	s64 charged; /* As last read. */
	s64 untouched;
};

struct nagi_space {
	struct kref references;
	struct nagi_lwk *lwk;
	struct nagi_job *job;
	struct list_head link; /* Under the LWK's lock, until the space ends. */
	unsigned int recent_core;

	/* While it is a ticket. The first three are under the LWK's lock. */
	struct nagi_inherited inherited;
	struct task_struct *heir;
	bool heir_has_moved;
	struct task_struct *on_trial;

	struct mutex life_lock; /* For binding and ending. */
	bool ended;
	struct mm_struct *mm;
	struct mmu_interval_notifier notifier;
	struct work_struct unbind_work;
	struct completion adopted; /* By a forked child. */
	bool born_with_read_only;

	struct mutex call_lock;
	u64 handle; /* Zero while there is no twin. */
	u64 serial;
	struct nagi_space_record *record; /* Good while the space has a shadow. */

	struct mutex shadows_lock;
	struct list_head shadows;
	unsigned int shadow_count;
	struct delayed_work review_work;
	unsigned int known_clock_steps;
	unsigned long known_peak; /* In pages, as Linux was told. */
	short oom_adjustment;

	struct address_space mapping;
	struct mutex mapper_lock;
	struct task_struct *mapper; /* Only the driver maps the file. */
	bool mapping_for_dump;
	unsigned int mapping_key;
	bool guards_writes; /* Linux then asks before it first writes to each page. */
	struct mutex sizes_lock;
	bool impersonated;
	unsigned long window_end;
	unsigned long arena;
	unsigned long next_fault;
	struct rw_semaphore window_lock; /* Held to read the twin's page table. */
	u64 page_table;			 /* Zero once the window is closed. */

	struct mutex mirror_lock;
	struct xarray mirrored; /* Bitmaps of the pages that the LWK may hold. */
	u64 revocations;

	struct xarray watchers;
	struct nagi_space_budget budget;
	bool is_doomed; /* It has been killed for its memory. */
	unsigned long doomed_at;
};

extern const struct file_operations nagi_space_operations;

/* Returns the file of a new space, which has no twin yet. */
struct file *nagi_space_create(struct nagi_job *job);
void nagi_space_put(struct nagi_space *space);

/* From here on it is the driver that must end the twin. */
void nagi_space_pair(struct nagi_space *space, const struct nagi_mailbox *first_thread);

/* Ties the space to the caller's address space. Hold life_lock. */
int nagi_space_tie(struct nagi_space *space);

void nagi_space_end_if_unbound(struct nagi_space *space);

/* A core that is halted, or waiting in the LWK, can answer without disturbing a program. */
unsigned int nagi_quietest_core(struct nagi_space *space);

/* Makes a call about the twin: on @core, or if that is negative on one of the job's that is least
 * disturbed. */
long nagi_space_call(struct nagi_space *space, int core, struct nagi_order *order);

/* Returns the space of a Linux address space with a reference, or NULL. @mm is only compared. */
struct nagi_space *nagi_space_of(struct nagi_lwk *lwk, const void *mm);
struct nagi_space *nagi_space_with_serial(struct nagi_lwk *lwk, u64 serial);

/* ticket.c */
/* It inherits from @executor if there is one, and from @settings otherwise. */
struct nagi_shadow;
int nagi_issue_ticket(struct nagi_job *job, const struct nagi_thread_settings *settings,
		      struct nagi_shadow *executor);
long nagi_ticket_ioctl(struct file *file, unsigned int command, unsigned long argument);
bool nagi_is_program(struct file *file);

/* gate.c */
int nagi_gate_enter(struct file *file, loff_t start, loff_t end, int data_only);

#endif

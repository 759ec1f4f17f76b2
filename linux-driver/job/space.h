/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A space pairs a proxy's address space with one in the LWK. Its file is a ticket until a
 * process binds it, and then backs that process's window and gate. The space ends with the proxy's
 * address space, or with the file if none has bound it.
 */
#ifndef NAGI_JOB_SPACE_H
#define NAGI_JOB_SPACE_H

#include "linux-driver/job/job.h"
#include "linux-driver/memory/mirror.h"
#include "linux-driver/memory/window.h"

/* Under nagi_budgets_lock. */
struct nagi_space_budget {
	struct list_head link;
	struct mem_cgroup *cgroup;
	bool has_joined;
	bool is_frozen; /* The LWK's space is ending, and its record is out of reach. */
	bool is_limited;
	bool is_reviewed;
	s64 charged; /* As last read. */
	s64 untouched;
};

/* What a traced task takes through the exec of a proxy. */
struct nagi_hidden_exec {
	bool is_hidden;
	pid_t former_id;
	u32 wishes;
};

/* See resident.h. In pages. */
struct nagi_resident {
	spinlock_t lock;
	struct list_head link;
	long anonymous; /* Added to Linux's count. */
	long hidden;	/* Taken from its count of files' pages. */
};

struct nagi_space {
	struct kref references;
	struct nagi_lwk *lwk;
	struct nagi_job *job;
	struct list_head link; /* Under the LWK's lock, until the space ends. */

	struct nagi_remote remote;
	struct nagi_window window;
	struct nagi_mirror mirror;
	unsigned long first_exchange;

	/* While it is a ticket. The first three are under the LWK's lock. */
	struct nagi_inherited inherited;
	struct task_struct *executor;
	bool executor_has_moved;
	struct task_struct *on_trial;
	struct nagi_hidden_exec exec;

	struct mutex life_lock; /* For binding and ending. */
	bool ended;
	struct mm_struct *mm;
	struct completion adopted; /* By a forked child. */

	struct mutex shadows_lock;
	struct list_head shadows;
	unsigned int shadow_count;
	struct delayed_work review_work;
	unsigned int known_clock_steps;
	unsigned long known_peak; /* In pages, as Linux was told. */
	short oom_adjustment;
	struct nagi_resident resident;
	s64 tallied_resident, tallied_kernel;
	unsigned long looked_at;  /* In jiffies. */
	u64 code_in_samples;	  /* A sum of its files, under the lock of the job's waits. */
	bool has_given_registers; /* For a core dump. */
	atomic_t recalled;	  /* Shadows that a tracer has recalled from Linux. */
	unsigned long explained;  /* A bit for each obstacle. */

	struct xarray watchers;
	struct nagi_space_budget budget;
	bool is_victim; /* It has been killed: for its memory, or with its LWK. */
	unsigned long marked_at;
};

void nagi_space_put(struct nagi_space *space);

/* Returns the space of a Linux address space with a reference, or NULL. @mm is only compared. */
struct nagi_space *nagi_space_of(struct nagi_lwk *lwk, const void *mm);
struct nagi_space *nagi_space_with_serial(struct nagi_lwk *lwk, u64 serial);

#endif

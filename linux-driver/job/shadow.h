/* SPDX-License-Identifier: GPL-2.0 */
/* The driver's record of one LWK thread, and of the Linux task that stands for it. */
#ifndef NAGI_JOB_SHADOW_H
#define NAGI_JOB_SHADOW_H

#include <linux/sched/signal.h>

#include "linux-driver/job/perf/state.h"
#include "linux-driver/job/space.h"
#include "linux-driver/link/endpoint.h"
#include "linux-driver/machine/diversion.h"

struct nagi_io_counts {
	u64 read, written, reads, writes;
};

/* See signals.h. */
struct nagi_signal_state {
	struct wait_queue_entry listener;
	struct wait_queue_head *queue; /* NULL unless it listens. */
	u64 mask;		       /* The thread's, as last seen. */
	u64 maybe_pending;	       /* As the thread has been told. */
	u64 discarded;		       /* Those that Linux drops unless they are blocked. */
	bool is_held;		       /* By the proxy. */
};

/* See cputime.h. */
struct nagi_books {
	spinlock_t lock;
	u64 charged_ns, charged_faults;
	u64 settled_overlap_ns;
	u64 unsampled_ns; /* Since it last fired a timer of its process. */
	bool is_asleep;	  /* Waiting for its thread. Its task sets this without the lock. */

	/* Only its task writes these. */
	u64 overlap_ns;
	u64 cycle_ns; /* With 32 bits after the point. */
	u64 lap_began;

	/* As they were when last booked. */
	unsigned long sleeps, preemptions;
	u64 linux_events, lwk_events, children_ns;
	u64 due_at_cycles;
};

/* See tracing.h. While its task is stopped, the lock guards this, and keeps the mailbox. */
struct nagi_trace_state {
	raw_spinlock_t lock;
	bool is_lent, has_lent_vectors;
	bool owes_end;	       /* The tracer has seen a call begin, and will wait for its end. */
	bool has_shown_result; /* Of the latest call. */
	bool is_showing_start;
	bool was_stopped;	  /* On a card, since it last came into the driver. */
	bool has_put_off_signals; /* Under siglock. */
	bool lacks_result;	  /* At this stop, its call has none yet. */
	u8 stop, moment;
	u32 wishes;
	struct nagi_hidden_exec exec;
	struct pt_regs own, shown;
};

/* See utility.h. */
struct nagi_utility_state {
	bool is_prepared;
	bool is_recalled; /* For a tracer. Under siglock. */
	struct nagi_diversion diversion;
	struct callback_head settling; /* It has a function while it is queued. */
};

/* Its mailbox is good while it is busy, or listed in its space with shadows_lock held. */
struct nagi_shadow {
	struct nagi_endpoint endpoint;
	struct kref references;
	struct rcu_head rcu;
	struct nagi_space *space;
	struct list_head link;
	struct pid *born_as; /* Under shadows_lock. */
	struct hlist_node index_link;
	u64 exec_id; /* Its task's, as that attached. */

	/* What the LWK has been told of. The pointers are only compared. */
	u32 known_priority;
	const void *known_credentials, *known_namespaces;
	u32 clock_restriction; /* What those mean for a card's vDSO. */
	bool may_lock_all;
	bool follows_affinity;
	const void *mask_address;
	struct nagi_cpu_mask mask;

	struct nagi_signal_state signals;
	struct nagi_books books;
	bool has_timer_due;
	struct nagi_trace_state tracing;
	bool owes_first_stop;
	struct nagi_utility_state utility;
	atomic_t lookers; /* See looks.h. */
	unsigned long looked_at;
	struct nagi_meter_state meter;
	struct nagi_census_member census_member;

	/* The rest is for the task that has it busy. */
	struct nagi_request request; /* Its operation is zero unless it waits for an answer. */
	struct nagi_shadow *child;   /* Of the NAGI_CLONE that waits, */
	struct file *child_file;     /* with its space's file, if it has its own. */
	bool child_borrows;	     /* It is gone from this space when the clone returns. */
	bool settings_are_due; /* It has left the driver or its CPU since it last published them. */
	u64 peer_serial;
	struct nagi_io_counts io_before;
	struct list_head events; /* That watchers have yet to read. */
	union nagi_payload payload;
};

/* The caller has entered, and gets a reference. */
struct nagi_shadow *nagi_shadow_create(struct nagi_space *space, struct nagi_newborn thread);
void nagi_shadow_put(struct nagi_shadow *shadow);

/* NULL before it attaches, and once it has left the address space, as a child of vfork may. */
static inline struct task_struct *nagi_task_in_space(const struct nagi_shadow *shadow)
{
	struct task_struct *task = smp_load_acquire(&shadow->endpoint.task);

	return task && READ_ONCE(task->mm) == READ_ONCE(shadow->space->mm) ? task : NULL;
}

/* Makes the shadow of that slot busy, if @owner is its task. Gives a reference, or NULL. */
struct nagi_shadow *nagi_shadow_claim(struct nagi_space *space, u32 slot,
				      const struct task_struct *owner);
void nagi_shadow_unclaim(struct nagi_shadow *shadow);

/* Ends the LWK thread, if the shadow is in @state. */
void nagi_shadow_dismiss(struct nagi_shadow *shadow, enum nagi_endpoint_state state);
void nagi_shadow_drop_child(struct nagi_shadow *shadow);

/* Dismisses those whose tasks have left the address space, which must not end meanwhile. */
void nagi_sweep_shadows(struct nagi_space *space);

/* For a space that ends. None of its shadows is busy. */
void nagi_forget_shadows(struct nagi_space *space);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A watcher is a userfaultfd that works on LWK memory too. It wraps one of Linux's, which serves
 * the mirrored memory, and has a queue of its own for the rest.
 */
#ifndef NAGI_JOB_WATCHER_H
#define NAGI_JOB_WATCHER_H

#include <linux/poll.h>
#include <linux/userfaultfd.h>

#include "linux-driver/job/shadow.h"

struct nagi_watcher {
	struct kref references;
	struct nagi_space *space;
	struct mm_struct *mm;
	struct file *inner;
	unsigned int number;
	bool serves_calls; /* Otherwise a system call fails where it would have to wait. */
	bool is_ready;	   /* UFFDIO_API has been made. */
	u64 features;

	poll_table subscription;
	wait_queue_head_t *inner_readers;
	wait_queue_entry_t relay;

	wait_queue_head_t readers;
	spinlock_t lock; /* For what follows. */
	struct list_head unread, being_served;
	unsigned int unread_events;
	bool is_closed;
};

/* Waits until the access is worth another try, or a signal comes. -EIO: the watcher will not serve
 * it. */
int nagi_await_page(struct nagi_space *space, const struct nagi_user_fault *fault);
bool nagi_serves_calls(struct nagi_space *space, unsigned int number);
void nagi_wake_faults(struct nagi_watcher *watcher, u64 start, u64 size);

/* With the arguments of NAGI_POST_EVENT. */
bool nagi_post_event(struct nagi_shadow *shadow, const u64 *args);
void nagi_await_readers(struct nagi_shadow *shadow);
void nagi_withdraw_events(struct nagi_shadow *shadow);

/* Returns false if no message is unread. */
bool nagi_watcher_read(struct nagi_watcher *watcher, struct uffd_msg *text);

/* Ends its watches, and lets all go on that wait for it. */
void nagi_watcher_close(struct nagi_watcher *watcher);
void nagi_watcher_put(struct nagi_watcher *watcher);

#endif

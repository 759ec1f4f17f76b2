// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/watcher.h"

#include <linux/sched/mm.h>

/* An event is done with once it is read, and a fault once it is served. */
struct message {
	struct list_head link;
	struct list_head among_senders; /* Only an event's. */
	struct nagi_watcher *watcher;
	struct uffd_msg text;
	struct completion done;
};

static void free_watcher(struct kref *references)
{
	struct nagi_watcher *watcher = container_of(references, struct nagi_watcher, references);

	mmdrop(watcher->mm);
	nagi_space_put(watcher->space);
	kvfree(watcher);
}

void nagi_watcher_put(struct nagi_watcher *watcher)
{
	kref_put(&watcher->references, free_watcher);
}

static struct nagi_watcher *get_watcher(struct nagi_space *space, unsigned int number)
{
	struct nagi_watcher *watcher;

	xa_lock(&space->watchers);
	watcher = xa_load(&space->watchers, number);
	if (watcher)
		kref_get(&watcher->references);
	xa_unlock(&space->watchers);
	return watcher;
}

static bool is_event(const struct message *message)
{
	return message->text.event != UFFD_EVENT_PAGEFAULT;
}

static void finish(struct message *message)
{
	lockdep_assert_held(&message->watcher->lock);
	if (list_empty(&message->link))
		return;
	list_del_init(&message->link);
	message->watcher->unread_events -= is_event(message);
	complete(&message->done);
}

/* Takes over a reference to the watcher. The fault may have been served since the LWK saw it. */
static void send(struct message *message, struct nagi_watcher *watcher,
		 const struct nagi_user_fault *fault)
{
	int token;

	message->watcher = watcher;
	init_completion(&message->done);
	spin_lock(&watcher->lock);
	watcher->unread_events += is_event(message);
	list_add_tail(&message->link, &watcher->unread);
	if (!nagi_enter(&watcher->space->lwk->link, &token) || watcher->is_closed ||
	    (fault && fault->changes != READ_ONCE(watcher->space->remote.record->watch_changes)))
		finish(message);
	nagi_leave(&watcher->space->lwk->link, token);
	spin_unlock(&watcher->lock);
	wake_up_poll(&watcher->readers, EPOLLIN);
}

static void withdraw(struct message *message)
{
	spin_lock(&message->watcher->lock);
	finish(message);
	spin_unlock(&message->watcher->lock);
	nagi_watcher_put(message->watcher);
}

static bool will_serve(const struct nagi_watcher *watcher, bool is_in_call)
{
	return !(watcher->features & UFFD_FEATURE_SIGBUS) && (watcher->serves_calls || !is_in_call);
}

bool nagi_serves_calls(struct nagi_space *space, unsigned int number)
{
	struct nagi_watcher *watcher = get_watcher(space, number);
	const bool serves = !watcher || will_serve(watcher, true);

	if (watcher)
		nagi_watcher_put(watcher);
	return serves;
}

int nagi_await_page(struct nagi_space *space, const struct nagi_user_fault *fault)
{
	struct nagi_watcher *watcher = get_watcher(space, fault->watcher);
	struct message message = { .text.event = UFFD_EVENT_PAGEFAULT };

	if (!watcher)
		return 0;
	if (!will_serve(watcher, fault->is_in_call)) {
		nagi_watcher_put(watcher);
		return -EIO;
	}
	message.text.arg.pagefault.flags = fault->flags;
	message.text.arg.pagefault.address =
		fault->address &
		(watcher->features & UFFD_FEATURE_EXACT_ADDRESS ? ~0UL : PAGE_MASK);
	if (watcher->features & UFFD_FEATURE_THREAD_ID)
		message.text.arg.pagefault.feat.ptid = task_pid_vnr(current);
	send(&message, watcher, fault);
	wait_for_completion_state(&message.done,
				  (fault->is_in_call ? TASK_KILLABLE : TASK_INTERRUPTIBLE) |
					  TASK_FREEZABLE);
	withdraw(&message);
	return 0;
}

static void finish_faults(struct list_head *messages, u64 start, u64 size)
{
	struct message *message, *next;

	list_for_each_entry_safe(message, next, messages, link) {
		if (!is_event(message) && message->text.arg.pagefault.address - start < size)
			finish(message);
	}
}

void nagi_wake_faults(struct nagi_watcher *watcher, u64 start, u64 size)
{
	spin_lock(&watcher->lock);
	finish_faults(&watcher->unread, start, size);
	finish_faults(&watcher->being_served, start, size);
	spin_unlock(&watcher->lock);
}

static void post_event(struct nagi_shadow *shadow, struct nagi_watcher *watcher, u8 event,
		       const u64 *range)
{
	/* A reader that missed one would go on trusting memory that has gone. */
	struct message *message = kzalloc(sizeof(*message), GFP_KERNEL_ACCOUNT | __GFP_NOFAIL);

	message->text.event = event;
	if (event == UFFD_EVENT_REMAP) {
		message->text.arg.remap.from = range[0];
		message->text.arg.remap.len = range[1] - range[0];
		message->text.arg.remap.to = range[2];
	} else {
		message->text.arg.remove.start = range[0];
		message->text.arg.remove.end = range[1];
	}
	list_add_tail(&message->among_senders, &shadow->events);
	send(message, watcher, NULL);
}

bool nagi_post_event(struct nagi_shadow *shadow, const u64 *args)
{
	const u64 feature = args[1] == UFFD_EVENT_REMAP	   ? UFFD_FEATURE_EVENT_REMAP
			    : args[1] == UFFD_EVENT_REMOVE ? UFFD_FEATURE_EVENT_REMOVE
							   : UFFD_FEATURE_EVENT_UNMAP;

	for (u64 rest = args[0]; rest; rest &= rest - 1) {
		struct nagi_watcher *watcher = get_watcher(shadow->space, __ffs64(rest));

		if (watcher && (watcher->features & feature))
			post_event(shadow, watcher, args[1], &args[2]);
		else if (watcher)
			nagi_watcher_put(watcher);
	}
	return !list_empty(&shadow->events);
}

void nagi_await_readers(struct nagi_shadow *shadow)
{
	struct message *message;

	list_for_each_entry(message, &shadow->events, among_senders)
		wait_for_completion_state(&message->done, TASK_KILLABLE | TASK_FREEZABLE);
	nagi_withdraw_events(shadow);
}

void nagi_withdraw_events(struct nagi_shadow *shadow)
{
	struct message *message, *next;

	list_for_each_entry_safe(message, next, &shadow->events, among_senders) {
		withdraw(message);
		kfree(message);
	}
	INIT_LIST_HEAD(&shadow->events);
}

bool nagi_watcher_read(struct nagi_watcher *watcher, struct uffd_msg *text)
{
	struct message *message;

	spin_lock(&watcher->lock);
	message = list_first_entry_or_null(&watcher->unread, struct message, link);
	if (message) {
		*text = message->text;
		if (is_event(message))
			finish(message);
		else
			list_move_tail(&message->link, &watcher->being_served);
	}
	spin_unlock(&watcher->lock);
	return message;
}

void nagi_watcher_close(struct nagi_watcher *watcher)
{
	struct nagi_order order = { NAGI_FORGET_WATCHER, 0, { watcher->number } };
	struct message *message, *next;

	if (watcher->number) {
		nagi_remote_call(&watcher->space->remote, -1, &order);
		xa_erase(&watcher->space->watchers, watcher->number);
	}
	spin_lock(&watcher->lock);
	watcher->is_closed = true;
	list_splice_init(&watcher->being_served, &watcher->unread);
	list_for_each_entry_safe(message, next, &watcher->unread, link)
		finish(message);
	spin_unlock(&watcher->lock);
}

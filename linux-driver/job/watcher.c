// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/watcher.h"

#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/uio.h>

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

static void put_watcher(struct nagi_watcher *watcher)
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
	if (!nagi_enter(watcher->space->lwk, &token) || watcher->is_closed ||
	    (fault && fault->changes != READ_ONCE(watcher->space->record->watch_changes)))
		finish(message);
	nagi_leave(watcher->space->lwk, token);
	spin_unlock(&watcher->lock);
	wake_up_poll(&watcher->readers, EPOLLIN);
}

static void withdraw(struct message *message)
{
	spin_lock(&message->watcher->lock);
	finish(message);
	spin_unlock(&message->watcher->lock);
	put_watcher(message->watcher);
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
		put_watcher(watcher);
	return serves;
}

int nagi_await_page(struct nagi_space *space, const struct nagi_user_fault *fault)
{
	struct nagi_watcher *watcher = get_watcher(space, fault->watcher);
	struct message message = { .text.event = UFFD_EVENT_PAGEFAULT };

	if (!watcher)
		return 0;
	if (!will_serve(watcher, fault->is_in_call)) {
		put_watcher(watcher);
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
			put_watcher(watcher);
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

static bool take_message(struct nagi_watcher *watcher, struct uffd_msg *text)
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

static ssize_t read_inner(struct file *inner, char __user *buffer, size_t size)
{
	const struct iovec vector = { buffer, size };
	struct iov_iter target;
	loff_t position = 0;

	if (inner->f_op->read)
		return inner->f_op->read(inner, buffer, size, &position);
	iov_iter_init(&target, READ, &vector, 1, size);
	return vfs_iter_read(inner, &target, &position, 0);
}

static __poll_t state_of(struct nagi_watcher *watcher)
{
	return vfs_poll(watcher->inner, NULL) |
	       (list_empty_careful(&watcher->unread) ? 0 : EPOLLIN);
}

static ssize_t read_messages(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	struct nagi_watcher *watcher = file->private_data;
	struct uffd_msg text;
	ssize_t done = 0;

	for (;;) {
		for (; size - done >= sizeof(text) && take_message(watcher, &text);
		     done += sizeof(text)) {
			if (copy_to_user(buffer + done, &text, sizeof(text)))
				return done ?: -EFAULT;
		}
		done = done ?: read_inner(watcher->inner, buffer, size);
		if (done != -EAGAIN || (file->f_flags & O_NONBLOCK))
			return done;
		done = 0;
		if (wait_event_interruptible(watcher->readers, state_of(watcher)))
			return -ERESTARTSYS;
	}
}

/* As on Linux, one that blocks cannot be polled. */
static __poll_t poll_watcher(struct file *file, poll_table *table)
{
	struct nagi_watcher *watcher = file->private_data;

	poll_wait(file, &watcher->readers, table);
	return file->f_flags & O_NONBLOCK ? state_of(watcher) : EPOLLERR;
}

static int relay(wait_queue_entry_t *entry, unsigned int mode, int flags, void *key)
{
	wake_up_poll(&container_of(entry, struct nagi_watcher, relay)->readers, EPOLLIN);
	return 0;
}

static void subscribe(struct file *inner, wait_queue_head_t *queue, poll_table *table)
{
	struct nagi_watcher *watcher = container_of(table, struct nagi_watcher, subscription);

	watcher->inner_readers = queue;
	init_waitqueue_func_entry(&watcher->relay, relay);
	add_wait_queue(queue, &watcher->relay);
}

static void close_watcher(struct nagi_watcher *watcher)
{
	struct nagi_order order = { NAGI_FORGET_WATCHER, 0, { watcher->number } };
	struct message *message, *next;

	if (watcher->number) {
		nagi_space_call(watcher->space, -1, &order);
		xa_erase(&watcher->space->watchers, watcher->number);
	}
	spin_lock(&watcher->lock);
	watcher->is_closed = true;
	list_splice_init(&watcher->being_served, &watcher->unread);
	list_for_each_entry_safe(message, next, &watcher->unread, link)
		finish(message);
	spin_unlock(&watcher->lock);
	remove_wait_queue(watcher->inner_readers, &watcher->relay);
	fput(watcher->inner);
	put_watcher(watcher);
}

static int release(struct inode *inode, struct file *file)
{
	close_watcher(file->private_data);
	return 0;
}

static const struct file_operations watcher_operations = {
	.owner = THIS_MODULE,
	.read = read_messages,
	.poll = poll_watcher,
	.unlocked_ioctl = nagi_watcher_ioctl,
	.llseek = noop_llseek,
	.release = release,
};

static bool is_named(const struct file *file, unsigned long magic, const char *name)
{
	return file_inode(file)->i_sb->s_magic == magic &&
	       !strcmp(file->f_path.dentry->d_name.name, name);
}

/* To hold up Linux in a fault helps to exploit its races, so Linux allows it to few. The user's
 * word is no proof. */
static bool may_serve_calls(void)
{
	struct file *setting;
	loff_t position = 0;
	char value = '0';

	if (ns_capable_noaudit(&init_user_ns, CAP_SYS_PTRACE))
		return true;
	setting = filp_open("/proc/sys/vm/unprivileged_userfaultfd", O_RDONLY | O_NONBLOCK, 0);
	if (IS_ERR(setting))
		return false;
	if (is_named(setting, PROC_SUPER_MAGIC, "unprivileged_userfaultfd"))
		kernel_read(setting, &value, 1, &position);
	fput(setting);
	return value == '1';
}

static struct nagi_watcher *create(struct nagi_space *space, struct file *inner, unsigned int flags)
{
	struct nagi_watcher *watcher = nagi_zalloc_charged(sizeof(*watcher));

	if (!watcher)
		return NULL;
	kref_init(&watcher->references);
	kref_get(&space->references);
	mmgrab(current->mm);
	watcher->space = space;
	watcher->mm = current->mm;
	watcher->inner = get_file(inner);
	watcher->serves_calls = !(flags & UFFD_USER_MODE_ONLY) && may_serve_calls();
	init_waitqueue_head(&watcher->readers);
	spin_lock_init(&watcher->lock);
	INIT_LIST_HEAD(&watcher->unread);
	INIT_LIST_HEAD(&watcher->being_served);
	init_poll_funcptr(&watcher->subscription, subscribe);
	vfs_poll(inner, &watcher->subscription);
	return watcher;
}

int nagi_watch_through(struct nagi_space *space, unsigned int userfaultfd, unsigned int flags)
{
	struct file *inner = fget(userfaultfd);
	struct nagi_watcher *watcher = NULL;
	int result = -EINVAL;

	if (!inner)
		return -EBADF;
	if (is_named(inner, ANON_INODE_FS_MAGIC, "[userfaultfd]") &&
	    inner->f_op != &watcher_operations) {
		watcher = create(space, inner, flags);
		result =
			watcher ? xa_alloc(&space->watchers, &watcher->number, watcher,
					   XA_LIMIT(1, NAGI_SPACE_WATCHERS - 1), GFP_KERNEL_ACCOUNT)
				: -ENOMEM;
	}
	if (!result)
		result = anon_inode_getfd("[userfaultfd]", &watcher_operations, watcher,
					  O_RDONLY | O_CLOEXEC | (flags & O_NONBLOCK));
	if (result < 0 && watcher)
		close_watcher(watcher);
	fput(inner);
	return result == -EBUSY ? -ENOMEM : result;
}

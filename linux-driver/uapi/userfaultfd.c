// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/uapi/userfaultfd.h"

#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/uio.h>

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
		for (; size - done >= sizeof(text) && nagi_watcher_read(watcher, &text);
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
	nagi_watcher_close(watcher);
	remove_wait_queue(watcher->inner_readers, &watcher->relay);
	fput(watcher->inner);
	nagi_watcher_put(watcher);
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

// SPDX-License-Identifier: GPL-2.0
/* A watcher's ioctls. Any process may make them. Those on mirrored memory go to Linux's own
 * descriptor. */
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/uaccess.h>

#include "linux-driver/job/budget.h"
#include "linux-driver/job/shortage.h"
#include "linux-driver/uapi/userfaultfd.h"

/* All that Linux 6.1 has, but for following a fork. */
#define FEATURES ((2 * UFFD_FEATURE_WP_HUGETLBFS_SHMEM - 1) & ~UFFD_FEATURE_EVENT_FORK)

static long pass_on(struct nagi_watcher *watcher, unsigned int command, void __user *argument)
{
	return watcher->inner->f_op->unlocked_ioctl(watcher->inner, command,
						    (unsigned long)argument);
}

static long agree_on_features(struct nagi_watcher *watcher, struct uffdio_api __user *argument)
{
	u64 wanted, offered;
	long err;

	if (get_user(wanted, &argument->features))
		return -EFAULT;
	if (wanted & ~FEATURES)
		return clear_user(argument, sizeof(*argument)) ? -EFAULT : -EINVAL;
	err = pass_on(watcher, UFFDIO_API, argument);
	if (err)
		return err;
	watcher->features = wanted;
	smp_store_release(&watcher->is_ready, true);
	return get_user(offered, &argument->features)
		       ?: put_user(offered & FEATURES, &argument->features);
}

/* Linux refuses any other, in the right words. */
static bool is_valid(struct uffdio_range range)
{
	return range.len && PAGE_ALIGNED(range.start | range.len) && range.start < TASK_SIZE_MAX &&
	       range.len <= TASK_SIZE_MAX - range.start;
}

static int order_on_range(struct nagi_watcher *watcher, enum nagi_command command,
			  struct uffdio_range range, u32 flags)
{
	struct nagi_watch wish = { watcher->number, flags };
	struct nagi_order order = {
		command, 0, { range.start, range.start + range.len }, &wish, sizeof(wish)
	};

	return is_valid(range) ? nagi_remote_call(&watcher->space->remote, -1, &order) : -EREMOTE;
}

static long begin_watch(struct nagi_watcher *watcher, struct uffdio_register __user *argument)
{
	const u64 modes = UFFDIO_REGISTER_MODE_MISSING | UFFDIO_REGISTER_MODE_WP;
	u64 ioctls = BIT(_UFFDIO_WAKE) | BIT(_UFFDIO_COPY) | BIT(_UFFDIO_ZEROPAGE);
	u32 flags = watcher->features & UFFD_FEATURE_EVENT_REMAP ? NAGI_REGION_WATCH_FOLLOWS : 0;
	struct uffdio_register wish;

	if (copy_from_user(&wish, argument, offsetof(struct uffdio_register, ioctls)))
		return -EFAULT;
	if (!wish.mode || (wish.mode & ~modes))
		return -EREMOTE;
	if (wish.mode & UFFDIO_REGISTER_MODE_MISSING)
		flags |= NAGI_REGION_WATCH_MISSING;
	if (wish.mode & UFFDIO_REGISTER_MODE_WP) {
		flags |= NAGI_REGION_WATCH_WRITES;
		ioctls |= BIT(_UFFDIO_WRITEPROTECT);
	}
	return order_on_range(watcher, NAGI_WATCH, wish.range, flags)
		       ?: put_user(ioctls, &argument->ioctls);
}

static long end_watch_or_wake(struct nagi_watcher *watcher, unsigned int command,
			      struct uffdio_range __user *argument)
{
	struct uffdio_range range;
	int err;

	if (copy_from_user(&range, argument, sizeof(range)))
		return -EFAULT;
	err = command == UFFDIO_WAKE ? pass_on(watcher, command, argument)
				     : order_on_range(watcher, NAGI_WATCH, range, 0);
	if (!err)
		nagi_wake_faults(watcher, range.start, range.len);
	return err;
}

static long guard_writes(struct nagi_watcher *watcher, struct uffdio_writeprotect __user *argument)
{
	struct uffdio_writeprotect wish;
	bool protects;
	int err;

	if (copy_from_user(&wish, argument, sizeof(wish)))
		return -EFAULT;
	protects = wish.mode == UFFDIO_WRITEPROTECT_MODE_WP;
	if (!protects && (wish.mode & ~UFFDIO_WRITEPROTECT_MODE_DONTWAKE))
		return -EINVAL;
	if (READ_ONCE(watcher->unread_events))
		return -EAGAIN;
	err = order_on_range(watcher, NAGI_GUARD, wish.range, protects);
	if (!err && protects)
		err = nagi_window_guard(&watcher->space->window, watcher->space->mm,
					wish.range.start, wish.range.start + wish.range.len);
	else if (!err && !wish.mode)
		nagi_wake_faults(watcher, wish.range.start, wish.range.len);
	return err;
}

static int fill_page(struct nagi_space *space, struct nagi_order *order)
{
	for (;;) {
		int err;

		if (fatal_signal_pending(current))
			return -EINTR;
		if (!nagi_budget_allows_fault(space)) {
			nagi_budget_ask(space, 0);
			continue;
		}
		err = nagi_remote_call(&space->remote, -1, order);
		if (err != -ENOMEM || !nagi_relieve_shortage(space, false))
			return err;
	}
}

/* Without a source it fills with zeros. Returns the bytes, or the error if there are none. */
static s64 fill_pages(struct nagi_watcher *watcher, struct uffdio_range range,
		      const void __user *source, u64 how)
{
	const bool copies = !(how & NAGI_FILL_WITH_ZEROS);
	void *page = nagi_zalloc(PAGE_SIZE);
	int err = page ? 0 : -ENOMEM;
	s64 done = 0;

	if (!err && (how & NAGI_FILL_GUARDED))
		err = nagi_window_guard(&watcher->space->window, watcher->space->mm, 0, 0);
	while (!err && done < range.len) {
		struct nagi_order order = {
			NAGI_FILL, 0, { range.start + done, how }, page, copies ? PAGE_SIZE : 0
		};

		err = copies && copy_from_user(page, source + done, PAGE_SIZE)
			      ? -EFAULT
			      : fill_page(watcher->space, &order);
		done += err ? 0 : PAGE_SIZE;
	}
	kvfree(page);
	return done ?: err;
}

static long fill(struct nagi_watcher *watcher, struct uffdio_range range, const void __user *source,
		 u64 how, bool wakes, s64 __user *outcome)
{
	s64 done;

	if (!is_valid(range))
		return -EREMOTE;
	done = READ_ONCE(watcher->unread_events) ? -EAGAIN
						 : fill_pages(watcher, range, source, how);
	if (done == -EREMOTE)
		return done;
	if (put_user(done, outcome))
		return -EFAULT;
	if (done > 0 && wakes)
		nagi_wake_faults(watcher, range.start, done);
	return done < 0 ? done : done == range.len ? 0 : -EAGAIN;
}

static long copy(struct nagi_watcher *watcher, struct uffdio_copy __user *argument)
{
	struct uffdio_copy wish;

	if (copy_from_user(&wish, argument, offsetof(struct uffdio_copy, copy)))
		return -EFAULT;
	if (wish.mode & ~(UFFDIO_COPY_MODE_DONTWAKE | UFFDIO_COPY_MODE_WP))
		return -EINVAL;
	return fill(watcher, (struct uffdio_range){ wish.dst, wish.len }, u64_to_user_ptr(wish.src),
		    wish.mode & UFFDIO_COPY_MODE_WP ? NAGI_FILL_GUARDED : 0,
		    !(wish.mode & UFFDIO_COPY_MODE_DONTWAKE), &argument->copy);
}

static long zero(struct nagi_watcher *watcher, struct uffdio_zeropage __user *argument)
{
	struct uffdio_zeropage wish;

	if (copy_from_user(&wish, argument, offsetof(struct uffdio_zeropage, zeropage)))
		return -EFAULT;
	if (wish.mode & ~UFFDIO_ZEROPAGE_MODE_DONTWAKE)
		return -EINVAL;
	return fill(watcher, wish.range, NULL, NAGI_FILL_WITH_ZEROS, !wish.mode,
		    &argument->zeropage);
}

/* -EREMOTE: it is Linux's to answer. */
static long act(struct nagi_watcher *watcher, unsigned int command, void __user *argument)
{
	switch (command) {
	case UFFDIO_REGISTER:
		return begin_watch(watcher, argument);
	case UFFDIO_UNREGISTER:
	case UFFDIO_WAKE:
		return end_watch_or_wake(watcher, command, argument);
	case UFFDIO_WRITEPROTECT:
		return guard_writes(watcher, argument);
	case UFFDIO_COPY:
		return copy(watcher, argument);
	case UFFDIO_ZEROPAGE:
		return zero(watcher, argument);
	default:
		return -EREMOTE;
	}
}

long nagi_watcher_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct nagi_watcher *watcher = file->private_data;
	long result = -EREMOTE;

	if (command == UFFDIO_API)
		return agree_on_features(watcher, (void __user *)argument);
	if (!smp_load_acquire(&watcher->is_ready))
		return -EINVAL;
	/* The space cannot end while its address space is held. */
	if (mmget_not_zero(watcher->mm)) {
		result = act(watcher, command, (void __user *)argument);
		mmput(watcher->mm);
	}
	return result == -EREMOTE ? pass_on(watcher, command, (void __user *)argument) : result;
}

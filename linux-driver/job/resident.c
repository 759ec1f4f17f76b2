// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/resident.h"

#include <linux/oom.h>

#include "linux-driver/base/compat.h"

/* For Linux to pick a victim. */
#define TIME_TO_CHOOSE HZ

static DEFINE_SPINLOCK(shown_lock); /* Taken before that of a space. */
static LIST_HEAD(shown);
static u64 withdrawn_until; /* In jiffies. */

/*
 * Nothing counts the pages in the window. They are the files' pages that Linux has mapped and has
 * not lent, if we let the proxy's few pass with them.
 */
static long pages_in_window(const struct nagi_space *space)
{
	const long of_files = nagi_read_rss(space->mm, MM_FILEPAGES) + space->resident.hidden;
	const long others = nagi_read_rss(space->mm, MM_SHMEMPAGES) +
			    nagi_read_rss(space->mm, MM_ANONPAGES) - space->resident.anonymous;

	return max(of_files + min_t(long, others - READ_ONCE(space->mirror.loans.resident), 0), 0L);
}

static void show_locked(struct nagi_space *space, long anonymous)
{
	struct nagi_resident *resident = &space->resident;
	const long hidden = min(pages_in_window(space), anonymous);

	lockdep_assert_held(&resident->lock);
	if (hidden != resident->hidden)
		nagi_add_rss(space->mm, MM_FILEPAGES, resident->hidden - hidden);
	if (anonymous != resident->anonymous)
		nagi_add_rss(space->mm, MM_ANONPAGES, anonymous - resident->anonymous);
	resident->hidden = hidden;
	WRITE_ONCE(resident->anonymous, anonymous);
}

void nagi_resident_init(struct nagi_space *space)
{
	spin_lock_init(&space->resident.lock);
	INIT_LIST_HEAD(&space->resident.link);
}

void nagi_show_resident(struct nagi_space *space)
{
	struct nagi_resident *resident = &space->resident;

	if (list_empty(&resident->link)) {
		spin_lock(&shown_lock);
		if (list_empty(&resident->link))
			list_add(&resident->link, &shown);
		spin_unlock(&shown_lock);
	}
	spin_lock(&resident->lock);
	if (get_jiffies_64() >= READ_ONCE(withdrawn_until))
		show_locked(space, PHYS_PFN(READ_ONCE(space->remote.record->resident)));
	spin_unlock(&resident->lock);
}

void nagi_hide_window(struct nagi_space *space)
{
	if (!READ_ONCE(space->resident.anonymous))
		return;
	spin_lock(&space->resident.lock);
	show_locked(space, space->resident.anonymous);
	spin_unlock(&space->resident.lock);
}

static void withdraw_locked(struct nagi_space *space)
{
	spin_lock(&space->resident.lock);
	show_locked(space, 0);
	spin_unlock(&space->resident.lock);
}

void nagi_withdraw_resident(struct nagi_space *space)
{
	if (list_empty(&space->resident.link))
		return;
	spin_lock(&shown_lock);
	withdraw_locked(space);
	list_del_init(&space->resident.link);
	spin_unlock(&shown_lock);
}

/* Linux kills the process that seems largest. To kill one for the LWK's memory would free none. */
static int hear_of_shortage(struct notifier_block *listener, unsigned long unused, void *freed)
{
	struct nagi_space *space;

	spin_lock(&shown_lock);
	WRITE_ONCE(withdrawn_until, get_jiffies_64() + TIME_TO_CHOOSE);
	list_for_each_entry(space, &shown, resident.link)
		withdraw_locked(space);
	spin_unlock(&shown_lock);
	return NOTIFY_OK;
}

static struct notifier_block shortage_listener = { .notifier_call = hear_of_shortage };

int nagi_residents_init(void)
{
	return register_oom_notifier(&shortage_listener);
}

void nagi_residents_exit(void)
{
	unregister_oom_notifier(&shortage_listener);
}

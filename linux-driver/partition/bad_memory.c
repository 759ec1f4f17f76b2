// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/bad_memory.h"

#include <linux/memory_hotplug.h>
#include <linux/mm.h>

#include "linux-driver/base/events.h"
#include "linux-driver/machine/machine.h"
#include "linux-driver/partition/blocks.h"
#include "linux-driver/partition/host_memory.h"
#include "linux-driver/partition/instance.h"
#include "linux-driver/partition/lock.h"
#include "linux-driver/partition/run.h"

/* All pages that wait to be retired lie in this range. Unlike a queue, it cannot overflow. */
static DEFINE_SPINLOCK(suspects_lock);
static unsigned long first_suspect = ULONG_MAX, last_suspect;

/* Linux has no notifier for a page that it has marked, but passes this on every way there. */
#define FAILURE_EVENT "memory_failure_event"

/* An error is often reported twice. The flag is for a page's owner to use. */
bool nagi_has_just_gone_bad(unsigned long pfn)
{
	struct page *page = pfn_to_page(pfn);

	if (!PageHWPoison(page) || folio_test_checked(page_folio(page)))
		return false;
	folio_set_checked(page_folio(page));
	return true;
}

static void retire_reserved_page(unsigned long pfn, int owner)
{
	const struct nagi_instance *instance = nagi_find_instance(owner);

	pr_err("%s: the page at %#llx has gone bad, and is retired\n",
	       instance ? instance->name : "pool", PFN_PHYS(pfn));
	if (instance && instance->run)
		instance->run->ops->retire_page(instance->run, pfn);
	else
		nagi_free_block(nagi_host, pfn / NAGI_BLOCK_PAGES);
}

static void retire_suspects(struct work_struct *work)
{
	unsigned long first, last;
	int owner;

	spin_lock(&suspects_lock);
	first = first_suspect;
	last = last_suspect;
	first_suspect = ULONG_MAX;
	last_suspect = 0;
	spin_unlock(&suspects_lock);

	nagi_admin_insist();
	for (unsigned long pfn = first; nagi_find_reserved_page(&pfn, last, &owner); pfn++) {
		if (nagi_has_just_gone_bad(pfn))
			retire_reserved_page(pfn, owner);
		cond_resched();
	}
	for (int index = 0; index < NAGI_MAX_INSTANCES; index++) {
		const struct nagi_instance *instance = nagi_find_instance(index);

		if (instance && instance->run)
			instance->run->ops->retire_lent_pages(instance->run, first, last);
	}
	nagi_admin_leave();
}

static DECLARE_WORK(retirement, retire_suspects);

static void suspect(unsigned long pfn)
{
	spin_lock(&suspects_lock);
	first_suspect = min(first_suspect, pfn);
	last_suspect = max(last_suspect, pfn);
	spin_unlock(&suspects_lock);
	queue_work(system_unbound_wq, &retirement);
}

static void hear_of_failure(void *unused, unsigned long pfn, int page_type, int outcome)
{
	suspect(pfn);
}

void nagi_retire_page(unsigned long pfn)
{
	struct page *page = pfn_to_online_page(pfn);

	if (!IS_ENABLED(CONFIG_MEMORY_FAILURE) || !page)
		return;
	if (!PageHWPoison(page))
		memory_failure(pfn, 0);
	suspect(pfn);
	flush_work(&retirement);
}

static void retire_if_reserved(unsigned long pfn)
{
	if (nagi_is_reserved(pfn))
		nagi_retire_page(pfn);
}

void nagi_copy_reserved(void *to, const void *from, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		part = min(size - done, PAGE_SIZE - offset_in_page(from + done));
		if (PageHWPoison(virt_to_page(from + done)))
			memset(to + done, 0, part);
		else
			memcpy(to + done, from + done, part);
	}
}

int nagi_bad_memory_init(void)
{
	const int err = nagi_listen_to_event(FAILURE_EVENT, hear_of_failure);

	if (!err)
		nagi_listen_for_memory_errors(retire_if_reserved);
	return err;
}

void nagi_bad_memory_exit(void)
{
	nagi_ignore_memory_errors();
	nagi_ignore_event(FAILURE_EVENT, hear_of_failure);
	cancel_work_sync(&retirement);
}

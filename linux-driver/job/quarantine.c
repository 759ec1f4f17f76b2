// SPDX-License-Identifier: GPL-2.0
/* The pages are the module's own, so their list link and private word are free for our use. */
#include "linux-driver/job/quarantine.h"

#include <linux/mm.h>

#include "linux-driver/job/budget.h"

#define CHECK_INTERVAL (HZ / 4)
#define PAGES_PER_LARGE PHYS_PFN(NAGI_CHUNK_ALIGN)

/* The private word has the address of an account, NAGI_FRAME_LARGE and this. */
#define HIDDEN 2UL

/* The partition has the one reference that is left. */
bool nagi_frame_is_held(u64 frame)
{
	const unsigned long count = frame & NAGI_FRAME_LARGE ? PAGES_PER_LARGE : 1;

	for (unsigned long page = 0; page < count; page++) {
		if (page_ref_count(pfn_to_page(PHYS_PFN(frame) + page)) > 1)
			return true;
	}
	return false;
}

static u64 frame_of(struct page *page)
{
	return page_to_phys(page) | (page_private(page) & NAGI_FRAME_LARGE);
}

static void count_pinned(struct page *page, int sign)
{
	struct nagi_account *account = (void *)(page_private(page) & ~(NAGI_FRAME_LARGE | HIDDEN));
	const s64 size = page_private(page) & NAGI_FRAME_LARGE ? NAGI_CHUNK_ALIGN : PAGE_SIZE;

	atomic64_add(sign * size, &account->pinned);
}

static void admit(struct nagi_lwk *lwk, struct list_head *pages)
{
	if (list_empty(pages))
		return;
	spin_lock(&lwk->quarantine_lock);
	list_splice_tail(pages, &lwk->quarantine);
	spin_unlock(&lwk->quarantine_lock);
	queue_delayed_work(nagi_workqueue, &lwk->quarantine_work, CHECK_INTERVAL);
}

static void take_all(struct nagi_lwk *lwk, struct list_head *pages)
{
	lockdep_assert_held(&lwk->draining_lock);
	spin_lock(&lwk->quarantine_lock);
	list_splice_init(&lwk->quarantine, pages);
	spin_unlock(&lwk->quarantine_lock);
}

static u64 discharge(struct page *page)
{
	const u64 frame = frame_of(page);

	list_del(&page->lru);
	count_pinned(page, -1);
	set_page_private(page, 0);
	return frame;
}

void nagi_quarantine_sort(struct nagi_job *job, struct nagi_frames *batch)
{
	u64 count = batch->count;
	LIST_HEAD(held);
	int token;

	batch->count = 0;
	if (!nagi_enter(job->lwk, &token))
		count = 0;
	for (u64 index = 0; index < count; index++) {
		const u64 frame = batch->frames[index];
		struct page *page = pfn_to_page(PHYS_PFN(frame));

		if (nagi_frame_is_held(frame)) {
			set_page_private(page,
					 (unsigned long)job->account | (frame & NAGI_FRAME_LARGE));
			count_pinned(page, +1);
			list_add_tail(&page->lru, &held);
		} else {
			batch->frames[batch->count++] = frame;
		}
	}
	admit(job->lwk, &held);
	nagi_leave(job->lwk, token);
}

/* Otherwise each page that a user pins could keep 2 MiB from everyone. */
static void split(struct nagi_lwk *lwk, unsigned int core, struct page *large)
{
	const struct nagi_order order = { NAGI_SPLIT_FRAME, 0, { page_to_phys(large) } };

	nagi_call(lwk, core, &order);
	set_page_private(large, page_private(large) & ~NAGI_FRAME_LARGE);
	for (unsigned long part = 1; part < PAGES_PER_LARGE; part++) {
		struct page *page = pfn_to_page(page_to_pfn(large) + part);

		set_page_private(page, page_private(large));
		list_add(&page->lru, &large->lru);
	}
}

static int send_batch(struct nagi_lwk *lwk, unsigned int core, enum nagi_command command,
		      struct nagi_frames *batch)
{
	const struct nagi_order order = { .command = command,
					  .payload = batch,
					  .payload_size = sizeof(*batch) };
	const int err = batch->count ? nagi_call(lwk, core, &order) : 0;

	batch->count = 0;
	return err;
}

/* The caller has entered. */
static noinline bool give_back(struct nagi_lwk *lwk, unsigned int core)
{
	struct nagi_frames batch = {};
	LIST_HEAD(pages);
	LIST_HEAD(held);
	bool any = false;

	take_all(lwk, &pages);
	while (!list_empty(&pages)) {
		struct page *page = list_first_entry(&pages, struct page, lru);

		if (!nagi_frame_is_held(frame_of(page))) {
			/* Here, for the LWK would show it to its present user meanwhile. */
			if ((page_private(page) & HIDDEN) && !PageHWPoison(page))
				clear_page(page_address(page));
			batch.frames[batch.count++] = discharge(page);
			any = true;
		} else if (page_private(page) & NAGI_FRAME_LARGE) {
			split(lwk, core, page);
		} else {
			list_move_tail(&page->lru, &held);
		}
		if (batch.count == NAGI_FRAME_BATCH || list_empty(&pages))
			send_batch(lwk, core, NAGI_FREE_FRAMES, &batch);
		cond_resched();
	}
	admit(lwk, &held);
	return any;
}

bool nagi_quarantine_drain(struct nagi_lwk *lwk, unsigned int core)
{
	bool any;
	int token;

	mutex_lock(&lwk->draining_lock);
	any = nagi_enter(lwk, &token) && give_back(lwk, core);
	nagi_leave(lwk, token);
	mutex_unlock(&lwk->draining_lock);
	return any;
}

static noinline int hide_all(struct nagi_lwk *lwk)
{
	struct nagi_frames batch = {};
	struct page *page;
	LIST_HEAD(pages);
	int err = 0;

	take_all(lwk, &pages);
	list_for_each_entry(page, &pages, lru) {
		set_page_private(page, page_private(page) | HIDDEN);
		batch.frames[batch.count++] = frame_of(page);
		if (batch.count == NAGI_FRAME_BATCH || list_is_last(&page->lru, &pages))
			err = send_batch(lwk, 0, NAGI_HIDE_FRAMES, &batch);
		if (err)
			break;
	}
	admit(lwk, &pages);
	return err;
}

int nagi_quarantine_hide(struct nagi_lwk *lwk)
{
	int err = -ENXIO;
	int token;

	mutex_lock(&lwk->draining_lock);
	if (nagi_enter(lwk, &token)) {
		give_back(lwk, 0);
		err = hide_all(lwk);
	}
	nagi_leave(lwk, token);
	mutex_unlock(&lwk->draining_lock);
	return err;
}

/* The list stands still, since the LWK has stopped. */
bool nagi_quarantine_hides_any(struct nagi_lwk *lwk)
{
	struct page *page;

	list_for_each_entry(page, &lwk->quarantine, lru) {
		if (page_private(page) & HIDDEN)
			return true;
	}
	return false;
}

int nagi_find_idle_core(const struct nagi_lwk *lwk)
{
	for (unsigned int core = 0; core < lwk->core_count; core++) {
		if (READ_ONCE(lwk->links[core].record->idle))
			return core;
	}
	return -1;
}

/* This can wait, and a program should not be disturbed for it. */
static void check(struct work_struct *work)
{
	struct nagi_lwk *lwk =
		container_of(to_delayed_work(work), struct nagi_lwk, quarantine_work);
	int token;

	if (nagi_enter(lwk, &token)) {
		const int core = nagi_find_idle_core(lwk);

		if (core < 0)
			queue_delayed_work(nagi_workqueue, &lwk->quarantine_work, CHECK_INTERVAL);
		else
			nagi_quarantine_drain(lwk, core);
	}
	nagi_leave(lwk, token);
}

void nagi_quarantine_start(struct nagi_lwk *lwk)
{
	mutex_init(&lwk->draining_lock);
	spin_lock_init(&lwk->quarantine_lock);
	INIT_LIST_HEAD(&lwk->quarantine);
	INIT_DELAYED_WORK(&lwk->quarantine_work, check);
}

/* The partition looks for pinned pages itself, before it boots again or gives memory back. */
void nagi_quarantine_stop(struct nagi_lwk *lwk)
{
	cancel_delayed_work_sync(&lwk->quarantine_work);
	while (!list_empty(&lwk->quarantine))
		discharge(list_first_entry(&lwk->quarantine, struct page, lru));
}

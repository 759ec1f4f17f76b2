// SPDX-License-Identifier: GPL-2.0
/* The pages are the module's own, so their list link and private word are free for our use. */
#include "linux-driver/memory/quarantine.h"

#include <linux/io.h>
#include <linux/mm.h>

#include "linux-driver/partition/blocks.h"
#include "linux-driver/card/memory.h"

#define CHECK_INTERVAL (HZ / 4)

/* The private word has these flags, and the address of a count of pinned bytes or zero. */
#define HIDDEN 2UL
#define FLAGS (NAGI_FRAME_LARGE | HIDDEN)

static struct page *page_of_frame(const struct nagi_link *link, u64 frame)
{
	return pfn_to_page(PHYS_PFN(nagi_from_lwk(link, frame)));
}

static u64 frame_of(const struct nagi_quarantine *quarantine, struct page *page)
{
	return (page_to_phys(page) - quarantine->link->aperture) |
	       (page_private(page) & NAGI_FRAME_LARGE);
}

static struct list_head *link_of(const struct nagi_quarantine *quarantine, struct page *page)
{
	const struct nagi_card *card = quarantine->link->card;

	return card ? nagi_card_link_of(card, page) : &page->lru;
}

static struct page *page_of(const struct nagi_quarantine *quarantine, struct list_head *link)
{
	const struct nagi_card *card = quarantine->link->card;

	return card ? nagi_card_page_of(card, link) : list_entry(link, struct page, lru);
}

/* The partition has the one reference that is left. */
bool nagi_frame_is_held(const struct nagi_link *link, u64 frame)
{
	const unsigned long count = frame & NAGI_FRAME_LARGE ? NAGI_BLOCK_PAGES : 1;
	const struct page *first = page_of_frame(link, frame);

	for (const struct page *page = first; page < first + count; page++) {
		if (page_ref_count(page) > 1)
			return true;
	}
	return false;
}

static bool is_held(const struct nagi_quarantine *quarantine, struct page *page)
{
	return nagi_frame_is_held(quarantine->link, frame_of(quarantine, page));
}

static void count_pinned(struct page *page, int sign)
{
	atomic64_t *pinned = (void *)(page_private(page) & ~FLAGS);
	const s64 size = page_private(page) & NAGI_FRAME_LARGE ? NAGI_CHUNK_ALIGN : PAGE_SIZE;

	if (pinned)
		atomic64_add(sign * size, pinned);
}

static void admit(struct nagi_quarantine *quarantine, struct list_head *pages)
{
	if (list_empty(pages))
		return;
	spin_lock(&quarantine->lock);
	list_splice_tail(pages, &quarantine->pages);
	spin_unlock(&quarantine->lock);
	queue_delayed_work(quarantine->workqueue, &quarantine->work, CHECK_INTERVAL);
}

static void take_all(struct nagi_quarantine *quarantine, struct list_head *pages)
{
	lockdep_assert_held(&quarantine->draining_lock);
	spin_lock(&quarantine->lock);
	list_splice_init(&quarantine->pages, pages);
	spin_unlock(&quarantine->lock);
}

static u64 discharge(const struct nagi_quarantine *quarantine, struct page *page)
{
	const u64 frame = frame_of(quarantine, page);

	list_del(link_of(quarantine, page));
	count_pinned(page, -1);
	set_page_private(page, 0);
	return frame;
}

void nagi_quarantine_sort(struct nagi_quarantine *quarantine, atomic64_t *pinned,
			  struct nagi_frames *batch)
{
	u64 count = batch->count;
	LIST_HEAD(held);
	int token;

	batch->count = 0;
	if (!nagi_enter(quarantine->link, &token))
		count = 0;
	for (u64 index = 0; index < count; index++) {
		const u64 frame = batch->frames[index];
		struct page *page = page_of_frame(quarantine->link, frame);

		if (nagi_frame_is_held(quarantine->link, frame)) {
			set_page_private(page, (unsigned long)pinned | (frame & NAGI_FRAME_LARGE));
			count_pinned(page, +1);
			list_add_tail(link_of(quarantine, page), &held);
		} else {
			batch->frames[batch->count++] = frame;
		}
	}
	admit(quarantine, &held);
	nagi_leave(quarantine->link, token);
}

/* Otherwise each page that a user pins could keep 2 MiB from everyone. */
static void split(struct nagi_quarantine *quarantine, unsigned int core, struct page *large)
{
	const struct nagi_order order = { NAGI_SPLIT_FRAME,
					  0,
					  { frame_of(quarantine, large) & PAGE_MASK } };

	nagi_call(quarantine->link, core, &order);
	set_page_private(large, page_private(large) & ~NAGI_FRAME_LARGE);
	for (unsigned long part = 1; part < NAGI_BLOCK_PAGES; part++) {
		struct page *page = pfn_to_page(page_to_pfn(large) + part);

		set_page_private(page, page_private(large));
		list_add(link_of(quarantine, page), link_of(quarantine, large));
	}
}

static int send_batch(struct nagi_quarantine *quarantine, unsigned int core,
		      enum nagi_command command, struct nagi_frames *batch)
{
	const struct nagi_order order = { .command = command,
					  .payload = batch,
					  .payload_size = sizeof(*batch) };
	const int err = batch->count ? nagi_call(quarantine->link, core, &order) : 0;

	batch->count = 0;
	return err;
}

/* The caller has entered. */
static noinline bool give_back(struct nagi_quarantine *quarantine, unsigned int core)
{
	struct nagi_frames batch = {};
	LIST_HEAD(pages);
	LIST_HEAD(held);
	bool any = false;

	take_all(quarantine, &pages);
	while (!list_empty(&pages)) {
		struct page *page = page_of(quarantine, pages.next);

		if (!is_held(quarantine, page)) {
			/* Here, for the LWK would show it to its present user meanwhile. */
			if ((page_private(page) & HIDDEN) && !PageHWPoison(page))
				clear_page(page_address(page));
			batch.frames[batch.count++] = discharge(quarantine, page);
			any = true;
		} else if (page_private(page) & NAGI_FRAME_LARGE) {
			split(quarantine, core, page);
		} else {
			list_move_tail(link_of(quarantine, page), &held);
		}
		if (batch.count == NAGI_FRAME_BATCH || list_empty(&pages))
			send_batch(quarantine, core, NAGI_FREE_FRAMES, &batch);
		cond_resched();
	}
	admit(quarantine, &held);
	return any;
}

bool nagi_quarantine_drain(struct nagi_quarantine *quarantine, unsigned int core)
{
	bool any;
	int token;

	mutex_lock(&quarantine->draining_lock);
	any = nagi_enter(quarantine->link, &token) && give_back(quarantine, core);
	nagi_leave(quarantine->link, token);
	mutex_unlock(&quarantine->draining_lock);
	return any;
}

void nagi_quarantine_recount(struct nagi_quarantine *quarantine)
{
	struct list_head *link;
	LIST_HEAD(pages);
	int token;

	mutex_lock(&quarantine->draining_lock);
	if (nagi_enter(quarantine->link, &token)) {
		take_all(quarantine, &pages);
		list_for_each(link, &pages)
		{
			struct page *page = page_of(quarantine, link);

			if (!is_held(quarantine, page)) {
				count_pinned(page, -1);
				set_page_private(page, page_private(page) & FLAGS);
			}
			cond_resched();
		}
		admit(quarantine, &pages);
	}
	nagi_leave(quarantine->link, token);
	mutex_unlock(&quarantine->draining_lock);
}

static noinline int hide_all(struct nagi_quarantine *quarantine)
{
	struct nagi_frames batch = {};
	struct list_head *link;
	LIST_HEAD(pages);
	int err = 0;

	take_all(quarantine, &pages);
	list_for_each(link, &pages)
	{
		struct page *page = page_of(quarantine, link);

		set_page_private(page, page_private(page) | HIDDEN);
		batch.frames[batch.count++] = frame_of(quarantine, page);
		if (batch.count == NAGI_FRAME_BATCH || list_is_last(link, &pages))
			err = send_batch(quarantine, 0, NAGI_HIDE_FRAMES, &batch);
		if (err)
			break;
	}
	admit(quarantine, &pages);
	return err;
}

int nagi_quarantine_hide(struct nagi_quarantine *quarantine)
{
	int err = -ENXIO;
	int token;

	mutex_lock(&quarantine->draining_lock);
	if (nagi_enter(quarantine->link, &token)) {
		give_back(quarantine, 0);
		err = hide_all(quarantine);
	}
	nagi_leave(quarantine->link, token);
	mutex_unlock(&quarantine->draining_lock);
	return err;
}

/* The list stands still, since the LWK has stopped. */
bool nagi_quarantine_hides_any(struct nagi_quarantine *quarantine)
{
	struct list_head *link;

	list_for_each(link, &quarantine->pages)
	{
		if (page_private(page_of(quarantine, link)) & HIDDEN)
			return true;
	}
	return false;
}

/* This can wait, and a program should not be disturbed for it. */
static void check(struct work_struct *work)
{
	struct nagi_quarantine *quarantine =
		container_of(to_delayed_work(work), struct nagi_quarantine, work);
	int token;

	if (nagi_enter(quarantine->link, &token)) {
		const int core = nagi_find_idle_core(quarantine->link);

		if (core < 0)
			queue_delayed_work(quarantine->workqueue, &quarantine->work,
					   CHECK_INTERVAL);
		else
			nagi_quarantine_drain(quarantine, core);
	}
	nagi_leave(quarantine->link, token);
}

void nagi_quarantine_start(struct nagi_quarantine *quarantine, struct nagi_link *link,
			   struct workqueue_struct *workqueue)
{
	quarantine->link = link;
	quarantine->workqueue = workqueue;
	mutex_init(&quarantine->draining_lock);
	spin_lock_init(&quarantine->lock);
	INIT_LIST_HEAD(&quarantine->pages);
	INIT_DELAYED_WORK(&quarantine->work, check);
}

/* The partition looks for pinned pages itself, before it boots again or gives memory back. */
void nagi_quarantine_stop(struct nagi_quarantine *quarantine)
{
	cancel_delayed_work_sync(&quarantine->work);
	while (!list_empty(&quarantine->pages))
		discharge(quarantine, page_of(quarantine, quarantine->pages.next));
}

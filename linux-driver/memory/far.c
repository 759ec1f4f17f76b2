// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/memory/far.h"

#include <linux/io.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

#include "ihk/abi/job.h"
#include "linux-driver/machine/processor.h"
#include "linux-driver/partition/bad_memory.h"
#include "linux-driver/partition/blocks.h"
#include "linux-driver/partition/reserve.h"

#define BLOCKS_AT_ONCE 8

void nagi_far_init(struct nagi_far *far, u64 bytes, atomic64_t *lent)
{
	far->lent = lent;
	mutex_init(&far->lock);
	INIT_LIST_HEAD(&far->pages);
	far->blocks_allowed = min(bytes, NAGI_MAX_FAR_BYTES) / NAGI_CHUNK_ALIGN;
}

/*
 * A job's list has the first page of each large loan, and every page of the others. The private
 * word of each has its loan, and between the loan's flag and its address, its place in that.
 */
#define PLACE_SHIFT 1
#define PLACE_OF_TABLE NAGI_BLOCK_PAGES

static u64 loan_of(const struct page *page)
{
	return page_private(page) & (PAGE_MASK | NAGI_FRAME_LARGE);
}

static unsigned long place_of(const struct page *page)
{
	return (page_private(page) & ~PAGE_MASK) >> PLACE_SHIFT;
}

static unsigned long pages_in(const struct page *listed)
{
	return loan_of(listed) & NAGI_FRAME_LARGE ? NAGI_BLOCK_PAGES : 1;
}

/* Singly, for only then does Linux keep a page that has gone bad out of its free lists. */
static void free_pages_on(struct list_head *pages)
{
	struct page *page, *next;

	list_for_each_entry_safe(page, next, pages, lru) {
		unsigned long count = pages_in(page);

		list_del(&page->lru);
		set_page_private(page, 0);
		while (count--)
			put_page(page + count);
		cond_resched();
	}
}

/*
 * A cgroup at its limit reclaims and then refuses. Its OOM killer does not run. The LWK maps a
 * whole loan while it copies, so none of it may hold what Linux had there.
 */
static struct page *take_pages(unsigned int order, struct list_head *taken)
{
	const gfp_t flags = GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN |
			    (order ? __GFP_NORETRY : __GFP_RETRY_MAYFAIL);
	struct page *page = nagi_allocation_fails() ? NULL : alloc_pages(flags, order);

	if (page)
		list_add(&page->lru, taken);
	return page;
}

/* A loan as the LWK knows it, or 0 if a card cannot reach it or has stopped. */
static u64 as_lent(struct nagi_link *link, u64 loan)
{
	int token;
	const u64 address = nagi_enter(link, &token) ? nagi_to_lwk(link, loan & PAGE_MASK) : 0;

	nagi_leave(link, token);
	return address ? address | (loan & NAGI_FRAME_LARGE) : 0;
}

/* Returns the loan as the LWK knows it, or 0. */
static u64 take_block(struct nagi_link *link, struct list_head *taken)
{
	struct page *whole = take_pages(ilog2(NAGI_BLOCK_PAGES), taken), *table;

	if (whole) {
		split_page(whole, ilog2(NAGI_BLOCK_PAGES));
		set_page_private(whole, page_to_phys(whole) | NAGI_FRAME_LARGE);
		return as_lent(link, loan_of(whole));
	}
	table = take_pages(0, taken);
	if (!table)
		return 0;
	set_page_private(table, page_to_phys(table) | PLACE_OF_TABLE << PLACE_SHIFT);
	for (unsigned long place = 0; place < NAGI_BLOCK_PAGES; place++) {
		struct page *page = take_pages(0, taken);
		const u64 address = page ? as_lent(link, page_to_phys(page)) : 0;

		if (!address)
			return 0;
		set_page_private(page, loan_of(table) | place << PLACE_SHIFT);
		((u64 *)page_address(table))[place] = nagi_far_entry(address);
	}
	return as_lent(link, loan_of(table));
}

static u64 borrow_block(struct nagi_far *far, struct nagi_link *link)
{
	LIST_HEAD(taken);
	u64 loan;

	/* Linux can neither swap these pages nor free them by killing one process. */
	if (READ_ONCE(far->blocks_taken) >= far->blocks_allowed ||
	    si_mem_available() < nagi_linux_floor(totalram_pages()))
		return 0;
	loan = take_block(link, &taken);
	mutex_lock(&far->lock);
	if (loan && far->blocks_taken < far->blocks_allowed) {
		WRITE_ONCE(far->blocks_taken, far->blocks_taken + 1);
		list_splice_init(&taken, &far->pages);
	} else {
		loan = 0;
	}
	mutex_unlock(&far->lock);
	free_pages_on(&taken);
	return loan;
}

static void borrow_blocks(struct nagi_far *far, struct nagi_link *link, struct mm_struct *mm,
			  unsigned int most, struct nagi_frames *loans)
{
	struct mem_cgroup *payer = get_mem_cgroup_from_mm(mm);
	struct mem_cgroup *before = set_active_memcg(payer);

	while (loans->count < most && (loans->frames[loans->count] = borrow_block(far, link)))
		loans->count++;
	set_active_memcg(before);
	mem_cgroup_put(payer);
	atomic64_add(loans->count * NAGI_CHUNK_ALIGN, far->lent);
}

bool nagi_far_grow(struct nagi_far *far, struct nagi_remote *remote, struct mm_struct *payer,
		   bool takes_ahead)
{
	struct nagi_frames *loans = nagi_zalloc(sizeof(*loans));
	struct nagi_order order = { .command = NAGI_LEND_FAR,
				    .payload = loans,
				    .payload_size = sizeof(*loans) };
	bool has_grown;

	if (!loans)
		return false;
	borrow_blocks(far, remote->link, payer, takes_ahead ? BLOCKS_AT_ONCE : 1, loans);
	has_grown = loans->count && !nagi_remote_call(remote, -1, &order);
	kvfree(loans);
	return has_grown;
}

void nagi_far_recall(struct nagi_far *far, struct nagi_link *link, unsigned int first_core)
{
	const struct nagi_order order = { NAGI_RECALL_FAR, 0, { first_core } };

	if (list_empty(&far->pages))
		return;
	nagi_call(link, first_core, &order);
	free_pages_on(&far->pages);
	atomic64_set(far->lent, 0);
}

static bool retire(struct nagi_link *link, u64 loan, unsigned long place)
{
	const struct nagi_order order = { NAGI_RETIRE_FAR_PAGE, 0, { as_lent(link, loan), place } };

	if (place == PLACE_OF_TABLE)
		return false;
	nagi_call_all(link, &order);
	return true;
}

bool nagi_far_retire(struct nagi_far *far, struct nagi_link *link, unsigned long first,
		     unsigned long last)
{
	bool is_usable = true;
	struct page *listed;

	mutex_lock(&far->lock);
	list_for_each_entry(listed, &far->pages, lru) {
		const unsigned long start = page_to_pfn(listed);
		const unsigned long end = min(start + pages_in(listed), last + 1);

		for (unsigned long pfn = max(start, first); pfn < end; pfn++) {
			if (nagi_has_just_gone_bad(pfn))
				is_usable &= retire(link, loan_of(listed),
						    place_of(listed) + pfn - start);
		}
		cond_resched();
	}
	mutex_unlock(&far->lock);
	return is_usable;
}

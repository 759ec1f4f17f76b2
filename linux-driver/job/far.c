// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/far.h"

#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/sizes.h>

#include "linux-driver/bad_memory.h"
#include "linux-driver/failure.h"
#include "linux-driver/job/budget.h"
#include "linux-driver/job/kill.h"
#include "linux-driver/job/processor.h"
#include "linux-driver/job/window.h"

#define BLOCK_PAGES PHYS_PFN(NAGI_CHUNK_ALIGN)
#define BLOCKS_AT_ONCE 8

/* Linux can neither swap these pages nor free them by killing one process, so it keeps this much.
 */
#define FLOOR_PAGES max_t(long, PHYS_PFN(SZ_128M), totalram_pages() / 32)

void nagi_far_init(struct nagi_far *far, u64 bytes)
{
	mutex_init(&far->lock);
	INIT_LIST_HEAD(&far->pages);
	far->blocks_allowed = min(bytes, NAGI_MAX_FAR_BYTES) / NAGI_CHUNK_ALIGN;
}

/*
 * A job's list has the first page of each large loan, and every page of the others. The private
 * word of each has its loan, and between the loan's flag and its address, its place in that.
 */
#define PLACE_SHIFT 1
#define PLACE_OF_TABLE BLOCK_PAGES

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
	return loan_of(listed) & NAGI_FRAME_LARGE ? BLOCK_PAGES : 1;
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

/* Returns the loan, or 0. */
static u64 take_block(struct list_head *taken)
{
	struct page *whole = take_pages(ilog2(BLOCK_PAGES), taken), *table;

	if (whole) {
		split_page(whole, ilog2(BLOCK_PAGES));
		set_page_private(whole, page_to_phys(whole) | NAGI_FRAME_LARGE);
		return loan_of(whole);
	}
	table = take_pages(0, taken);
	if (!table)
		return 0;
	set_page_private(table, page_to_phys(table) | PLACE_OF_TABLE << PLACE_SHIFT);
	for (unsigned long place = 0; place < BLOCK_PAGES; place++) {
		struct page *page = take_pages(0, taken);

		if (!page)
			return 0;
		set_page_private(page, loan_of(table) | place << PLACE_SHIFT);
		((u64 *)page_address(table))[place] = nagi_far_entry(page);
	}
	return loan_of(table);
}

static u64 borrow_block(struct nagi_far *far)
{
	LIST_HEAD(taken);
	u64 loan;

	if (READ_ONCE(far->blocks_taken) >= far->blocks_allowed || si_mem_available() < FLOOR_PAGES)
		return 0;
	loan = take_block(&taken);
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

/* The job pays, even if it is a debugger that touched the page. */
static bool grow(struct nagi_space *space, struct nagi_frames *loans)
{
	struct nagi_order order = { .command = NAGI_LEND_FAR,
				    .payload = loans,
				    .payload_size = sizeof(*loans) };
	/* What is taken ahead counts against a cgroup's limit. */
	const unsigned int most = READ_ONCE(space->budget.is_limited) ? 1 : BLOCKS_AT_ONCE;
	struct mem_cgroup *payer = get_mem_cgroup_from_mm(space->mm);
	struct mem_cgroup *before = set_active_memcg(payer);

	while (loans->count < most &&
	       (loans->frames[loans->count] = borrow_block(&space->job->far)))
		loans->count++;
	set_active_memcg(before);
	mem_cgroup_put(payer);
	atomic64_add(loans->count * NAGI_CHUNK_ALIGN, &space->job->account->far);
	return loans->count && !nagi_space_call(space, -1, &order);
}

/* So that the pages which Linux has not pinned can be evicted. */
static bool let_go(struct nagi_job *job)
{
	struct nagi_space *space;
	bool any = false;

	mutex_lock(&job->lwk->lock);
	list_for_each_entry(space, &job->lwk->spaces, link) {
		if (space->job == job)
			any |= nagi_window_let_go(space, -1, 0, NAGI_GATE_OFFSET);
	}
	mutex_unlock(&job->lwk->lock);
	return any;
}

bool nagi_far_help(struct nagi_space *space, int obstacle)
{
	struct nagi_frames *loans;
	bool helped;

	if (obstacle != ENOSPC)
		return let_go(space->job);
	loans = nagi_zalloc(sizeof(*loans));
	helped = loans && grow(space, loans);
	kvfree(loans);
	return helped;
}

void nagi_far_recall(struct nagi_job *job)
{
	const struct nagi_order order = { NAGI_RECALL_FAR, 0, { job->first_core } };

	if (list_empty(&job->far.pages))
		return;
	nagi_call(job->lwk, job->first_core, &order);
	free_pages_on(&job->far.pages);
	atomic64_set(&job->account->far, 0);
}

static void retire(struct nagi_job *job, u64 loan, unsigned long place)
{
	const struct nagi_order order = { NAGI_RETIRE_FAR_PAGE, 0, { loan, place } };

	if (place == PLACE_OF_TABLE)
		nagi_kill_job(job, "a page table of its far memory has gone bad: see Linux's log");
	else
		nagi_call_all(job->lwk, &order);
}

static void retire_pages_of(struct nagi_job *job, unsigned long first, unsigned long last)
{
	struct page *listed;

	mutex_lock(&job->far.lock);
	list_for_each_entry(listed, &job->far.pages, lru) {
		const unsigned long start = page_to_pfn(listed);
		const unsigned long end = min(start + pages_in(listed), last + 1);

		for (unsigned long pfn = max(start, first); pfn < end; pfn++) {
			if (nagi_has_just_gone_bad(pfn))
				retire(job, loan_of(listed), place_of(listed) + pfn - start);
		}
		cond_resched();
	}
	mutex_unlock(&job->far.lock);
}

void nagi_lwk_retire_far_pages(struct nagi_lwk *lwk, unsigned long first, unsigned long last)
{
	struct nagi_job *job;

	mutex_lock(&lwk->lock);
	list_for_each_entry(job, &lwk->jobs, link)
		retire_pages_of(job, first, last);
	mutex_unlock(&lwk->lock);
}

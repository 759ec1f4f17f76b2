// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/reserve.h"

#include <linux/memory_hotplug.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/partition/blocks.h"
#include "linux-driver/partition/lock.h"

#define LOWEST_PFN PHYS_PFN(SZ_16M)
#define BLOCK_ORDER ilog2(NAGI_BLOCK_PAGES)
#define PAGES_IN_HUGE (NAGI_HUGE_PAGE_SIZE / PAGE_SIZE)
#define BLOCKS_IN_HUGE (PAGES_IN_HUGE / NAGI_BLOCK_PAGES)

/* Allows one reservation at a time.  */
static DEFINE_MUTEX(reservation_lock);
static unsigned long blocks_taken, blocks_wanted;

long nagi_linux_floor(long pages)
{
	return max_t(long, PHYS_PFN(SZ_128M), mult_frac(pages, 3, 100));
}

static unsigned long spare_blocks(int node)
{
	struct pglist_data *data = NODE_DATA(node);
	long managed = 0, spare = 0;

	for (struct zone *zone = data->node_zones; zone < data->node_zones + MAX_NR_ZONES; zone++) {
		if (zone_idx(zone) > ZONE_NORMAL || !managed_zone(zone) ||
		    zone_end_pfn(zone) <= LOWEST_PFN)
			continue;
		managed += zone_managed_pages(zone);
		spare += zone_page_state(zone, NR_FREE_PAGES) +
			 zone_page_state(zone, NR_ZONE_INACTIVE_FILE) +
			 zone_page_state(zone, NR_ZONE_ACTIVE_FILE) - high_wmark_pages(zone);
	}
	spare -= nagi_linux_floor(managed);
	return max(spare, 0L) / NAGI_BLOCK_PAGES;
}

/* Returns how many blocks to take. */
static long plan_node(int node, u64 bytes, unsigned int percent, struct nagi_refusal *why)
{
	int err = nagi_check_amount(nagi_host, node, bytes, why);
	unsigned long spare, wanted = bytes / NAGI_CHUNK_ALIGN;

	if (err)
		return err;
	spare = spare_blocks(node);
	if (bytes == NAGI_ALL_MEMORY)
		wanted = max(round_down(spare * percent / 100, 2), 2UL);
	if (wanted > spare)
		return nagi_refuse(why, -ENOMEM, "node %d can spare %lu MiB of memory, not %lu MiB",
				   node, NAGI_MIB(spare), NAGI_MIB(wanted));
	return wanted;
}

/* Old devices need the lowest memory, so those blocks wait in @unwanted and then go back. */
static struct page *allocate_block(int node, struct list_head *unwanted)
{
	/* It reclaims and compacts, but never calls the OOM killer. */
	const gfp_t flags = GFP_KERNEL | __GFP_ZERO | __GFP_THISNODE | __GFP_RETRY_MAYFAIL |
			    __GFP_NOWARN | __GFP_NOMEMALLOC;
	struct page *page;

	while ((page = alloc_pages_node(node, flags, BLOCK_ORDER)) &&
	       page_to_pfn(page) < LOWEST_PFN)
		list_add(&page->lru, unwanted);
	return page;
}

static int keep_block(unsigned long block)
{
	const int err = nagi_add_arriving_block(nagi_host, block);

	if (!err)
		WRITE_ONCE(blocks_taken, blocks_taken + 1);
	return err;
}

static int take_block(int node, struct list_head *unwanted)
{
	struct page *page = nagi_allocation_fails() ? NULL : allocate_block(node, unwanted);

	if (!page)
		return -ENOMEM;
	split_page(page, BLOCK_ORDER);
	return keep_block(page_to_pfn(page) / NAGI_BLOCK_PAGES);
}

/* Linux moves its pages out of the way, or refuses if one cannot move. */
static bool allocate_huge_page(struct zone *zone, unsigned long start)
{
	cond_resched();
	for (unsigned long pfn = start; pfn < start + PAGES_IN_HUGE; pfn += NAGI_BLOCK_PAGES) {
		const struct page *page = pfn_to_online_page(pfn);

		if (!page || page_zone(page) != zone)
			return false;
	}
	return !nagi_alloc_contig_range(start, start + PAGES_IN_HUGE, GFP_KERNEL | __GFP_NOWARN);
}

/* Older kernels ignore __GFP_ZERO for a range. */
static void zero_huge_page(unsigned long start)
{
	for (unsigned long pfn = start; pfn < start + PAGES_IN_HUGE && !want_init_on_alloc(0);
	     pfn++) {
		clear_page(page_address(pfn_to_page(pfn)));
		cond_resched();
	}
}

/*
 * The LWK's largest pages need an aligned run, which single blocks add up to only by luck.
 * The highest come first, because a boot uses up the start of the lowest chunk.
 */
static int take_huge_pages(int node, unsigned long wanted, unsigned long *taken)
{
	struct zone *zone = &NODE_DATA(node)->node_zones[ZONE_NORMAL];
	unsigned long start = round_down(zone_end_pfn(zone), PAGES_IN_HUGE);
	int err = 0;

	while (!err && wanted - *taken >= BLOCKS_IN_HUGE &&
	       start >= zone->zone_start_pfn + PAGES_IN_HUGE) {
		if (signal_pending(current))
			return -EINTR;
		start -= PAGES_IN_HUGE;
		if (!allocate_huge_page(zone, start))
			continue;
		zero_huge_page(start);
		for (unsigned long i = 0; i < BLOCKS_IN_HUGE; i++) {
			if (err)
				nagi_free_block(nagi_host, start / NAGI_BLOCK_PAGES + i);
			else
				err = keep_block(start / NAGI_BLOCK_PAGES + i);
			*taken += !err;
		}
	}
	return err;
}

static int take_from_node(int node, unsigned long wanted, bool fewer_will_do,
			  struct nagi_refusal *why)
{
	struct page *page, *next;
	unsigned long taken = 0;
	LIST_HEAD(unwanted);
	int err = take_huge_pages(node, wanted, &taken);

	while (taken < wanted && !err) {
		err = signal_pending(current) ? -EINTR : take_block(node, &unwanted);
		taken += !err;
		cond_resched();
	}
	list_for_each_entry_safe(page, next, &unwanted, lru)
		__free_pages(page, BLOCK_ORDER);

	if (err != -ENOMEM)
		return err;
	if (fewer_will_do && taken)
		return 0;
	return nagi_refuse(why, err, "node %d is too fragmented: it gave %lu of %lu MiB", node,
			   NAGI_MIB(taken), NAGI_MIB(wanted));
}

static int take_from_nodes(const struct nagi_amounts *amounts, unsigned int percent,
			   struct nagi_refusal *why)
{
	u32 wanted[NAGI_MAX_NODES];
	int err = 0;

	for (int node = 0; node < NAGI_MAX_NODES; node++) {
		long blocks = amounts->bytes[node]
				      ? plan_node(node, amounts->bytes[node], percent, why)
				      : 0;

		if (blocks < 0)
			return blocks;
		wanted[node] = blocks;
		WRITE_ONCE(blocks_wanted, blocks_wanted + blocks);
	}
	for (int node = 0; node < NAGI_MAX_NODES && !err; node++) {
		if (wanted[node])
			err = take_from_node(node, wanted[node],
					     amounts->bytes[node] == NAGI_ALL_MEMORY, why);
	}
	return err;
}

int nagi_take_memory_from_linux(const struct nagi_amounts *amounts, unsigned int percent,
				struct nagi_refusal *why)
{
	int err;

	if (mutex_lock_interruptible(&reservation_lock))
		return -EINTR;
	err = take_from_nodes(amounts, percent, why) ?: nagi_admin_enter();
	if (err) {
		nagi_free_arriving_blocks(nagi_host);
	} else {
		nagi_pool_arriving_blocks(nagi_host);
		nagi_admin_leave();
	}
	WRITE_ONCE(blocks_wanted, 0);
	WRITE_ONCE(blocks_taken, 0);
	mutex_unlock(&reservation_lock);
	return err;
}

struct nagi_progress nagi_reservation_progress(void)
{
	return (struct nagi_progress){ READ_ONCE(blocks_taken) * NAGI_CHUNK_ALIGN,
				       READ_ONCE(blocks_wanted) * NAGI_CHUNK_ALIGN };
}

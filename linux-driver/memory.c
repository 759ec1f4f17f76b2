// SPDX-License-Identifier: GPL-2.0
/* Memory is held in blocks of NAGI_CHUNK_ALIGN, split into single pages with one reference each. */
#include "linux-driver/memory.h"

#include <linux/memory_hotplug.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/xarray.h>

#include <asm/dma.h>

#include "linux-driver/admin.h"
#include "linux-driver/compat.h"

#define BLOCK_PAGES (NAGI_CHUNK_ALIGN / PAGE_SIZE)
#define BLOCK_ORDER ilog2(BLOCK_PAGES)
#define GIB_PAGES (SZ_1G / PAGE_SIZE)
#define GIB_BLOCKS (GIB_PAGES / BLOCK_PAGES)
#define MIB(blocks) ((blocks) * (unsigned long)(NAGI_CHUNK_ALIGN / SZ_1M))

/* The owner of what the reservation under way has taken so far. */
#define ARRIVING (NAGI_POOL - 1)

/* Each node keeps the larger of these above its watermarks, or the OOM killer would run. */
#define FLOOR_PAGES (SZ_128M / PAGE_SIZE)
#define FLOOR_PERCENT 3

#define PIN_PATIENCE HZ

/* By physical address over NAGI_CHUNK_ALIGN. Overwriting an entry cannot fail. */
static DEFINE_XARRAY(owners);

/* The blocks with this mark may hold data, and all of it is this user's. */
#define USED XA_MARK_0
static nagi_user_t last_user;
static DEFINE_MUTEX(last_user_lock);

/* Allows one reservation at a time. It nests outside nagi_admin_lock. */
static DEFINE_MUTEX(reservation_lock);
static unsigned long blocks_taken, blocks_wanted;

static void *tag(int owner)
{
	return xa_mk_value(owner - ARRIVING);
}

static struct page *first_page(unsigned long block)
{
	return pfn_to_page(block * BLOCK_PAGES);
}

static int node_of(unsigned long block)
{
	return page_to_nid(first_page(block));
}

/* Steps @block to the first of @owner's that is not below it. */
static bool find_block(int owner, unsigned long *block)
{
	for (void *entry = xa_find(&owners, block, ULONG_MAX, XA_PRESENT); entry;
	     entry = xa_find_after(&owners, block, ULONG_MAX, XA_PRESENT)) {
		if (entry == tag(owner))
			return true;
	}
	return false;
}

#define for_each_block(block, owner)                                                               \
	for (unsigned long block = 0; find_block(owner, &block); block++)

static void set_owner(unsigned long block, int owner)
{
	xa_store(&owners, block, tag(owner), GFP_NOWAIT);
}

static void free_block(unsigned long block)
{
	xa_erase(&owners, block);
	for (unsigned int i = 0; i < BLOCK_PAGES; i++)
		put_page(first_page(block) + i);
	cond_resched();
}

static bool has_bad_page(unsigned long block)
{
	for (unsigned int i = 0; i < BLOCK_PAGES; i++) {
		if (PageHWPoison(first_page(block) + i))
			return true;
	}
	return false;
}

static void put_in_pool(unsigned long block)
{
	if (has_bad_page(block))
		free_block(block);
	else
		set_owner(block, NAGI_POOL);
	cond_resched();
}

static unsigned long spare_blocks(int node)
{
	struct pglist_data *data = NODE_DATA(node);
	long managed = 0, spare = 0;

	for (struct zone *zone = data->node_zones; zone < data->node_zones + MAX_NR_ZONES; zone++) {
		if (zone_idx(zone) > ZONE_NORMAL || !managed_zone(zone) ||
		    zone_end_pfn(zone) <= MAX_DMA_PFN)
			continue;
		managed += zone_managed_pages(zone);
		spare += zone_page_state(zone, NR_FREE_PAGES) +
			 zone_page_state(zone, NR_ZONE_INACTIVE_FILE) +
			 zone_page_state(zone, NR_ZONE_ACTIVE_FILE) - high_wmark_pages(zone);
	}
	spare -= max_t(long, FLOOR_PAGES, mult_frac(managed, FLOOR_PERCENT, 100));
	return max(spare, 0L) / BLOCK_PAGES;
}

static int check_amount(u64 bytes, struct nagi_refusal *why)
{
	if (bytes == NAGI_ALL_MEMORY || IS_ALIGNED(bytes, NAGI_CHUNK_ALIGN))
		return 0;
	return nagi_refuse(why, -EINVAL, "%llu bytes is not a multiple of %lu MiB", bytes, MIB(1));
}

static int check_node(int node, struct nagi_refusal *why)
{
	if (node < MAX_NUMNODES && node_state(node, N_MEMORY))
		return 0;
	return nagi_refuse(why, -EINVAL, "there is no memory on node %d: the nodes are %*pbl", node,
			   nodemask_pr_args(&node_states[N_MEMORY]));
}

/* Returns how many blocks to take. */
static long plan_node(int node, u64 bytes, unsigned int percent, struct nagi_refusal *why)
{
	int err = check_node(node, why) ?: check_amount(bytes, why);
	unsigned long spare, wanted = bytes / NAGI_CHUNK_ALIGN;

	if (err)
		return err;
	spare = spare_blocks(node);
	if (bytes == NAGI_ALL_MEMORY)
		wanted = max(round_down(spare * percent / 100, 2), 2UL);
	if (wanted > spare)
		return nagi_refuse(why, -ENOMEM, "node %d can spare %lu MiB of memory, not %lu MiB",
				   node, MIB(spare), MIB(wanted));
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
	       page_to_pfn(page) < MAX_DMA_PFN)
		list_add(&page->lru, unwanted);
	return page;
}

/* On failure the block goes back to Linux. */
static int keep_block(unsigned long block)
{
	const int err = nagi_allocation_fails()
				? -ENOMEM
				: xa_insert(&owners, block, tag(ARRIVING), GFP_KERNEL);

	if (err)
		free_block(block);
	else
		WRITE_ONCE(blocks_taken, blocks_taken + 1);
	return err;
}

static int take_block(int node, struct list_head *unwanted)
{
	struct page *page = nagi_allocation_fails() ? NULL : allocate_block(node, unwanted);

	if (!page)
		return -ENOMEM;
	split_page(page, BLOCK_ORDER);
	return keep_block(page_to_pfn(page) / BLOCK_PAGES);
}

/* Linux moves its pages out of the way, or refuses if one cannot move. */
static bool allocate_gibibyte(struct zone *zone, unsigned long start)
{
	cond_resched();
	for (unsigned long pfn = start; pfn < start + GIB_PAGES; pfn += BLOCK_PAGES) {
		const struct page *page = pfn_to_online_page(pfn);

		if (!page || page_zone(page) != zone)
			return false;
	}
	return !nagi_alloc_contig_range(start, start + GIB_PAGES, GFP_KERNEL | __GFP_NOWARN);
}

/* Older kernels ignore __GFP_ZERO for a range. */
static void zero_gibibyte(unsigned long start)
{
	for (unsigned long pfn = start; pfn < start + GIB_PAGES && !want_init_on_alloc(0); pfn++) {
		clear_page(page_address(pfn_to_page(pfn)));
		cond_resched();
	}
}

/*
 * The LWK's largest pages need an aligned GiB, which single blocks add up to only by luck.
 * The highest come first, because a boot uses up the start of the lowest chunk.
 */
static int take_gibibytes(int node, unsigned long wanted, unsigned long *taken)
{
	struct zone *zone = &NODE_DATA(node)->node_zones[ZONE_NORMAL];
	unsigned long start = round_down(zone_end_pfn(zone), GIB_PAGES);
	int err = 0;

	while (!err && wanted - *taken >= GIB_BLOCKS && start >= zone->zone_start_pfn + GIB_PAGES) {
		if (signal_pending(current))
			return -EINTR;
		start -= GIB_PAGES;
		if (!allocate_gibibyte(zone, start))
			continue;
		zero_gibibyte(start);
		for (unsigned long i = 0; i < GIB_BLOCKS; i++) {
			if (err)
				free_block(start / BLOCK_PAGES + i);
			else
				err = keep_block(start / BLOCK_PAGES + i);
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
	int err = take_gibibytes(node, wanted, &taken);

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
			   MIB(taken), MIB(wanted));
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

int nagi_reserve_memory(const struct nagi_amounts *amounts, unsigned int percent,
			struct nagi_refusal *why)
{
	int err;

	if (mutex_lock_interruptible(&reservation_lock))
		return -EINTR;
	err = take_from_nodes(amounts, percent, why) ?: nagi_admin_enter();
	if (err) {
		for_each_block(block, ARRIVING)
			free_block(block);
	} else {
		for_each_block(block, ARRIVING)
			put_in_pool(block);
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

/* Turns @amounts into numbers of blocks, all of which @owner has. */
static int count_out(const struct nagi_amounts *amounts, int owner, u32 *blocks,
		     struct nagi_refusal *why)
{
	memset32(blocks, 0, NAGI_MAX_NODES);
	for_each_block(block, owner)
		blocks[node_of(block)]++;

	for (int node = 0; node < NAGI_MAX_NODES; node++) {
		const u64 bytes = amounts->bytes[node];
		const unsigned long wanted = bytes / NAGI_CHUNK_ALIGN;
		int err;

		if (bytes == NAGI_ALL_MEMORY)
			continue;
		err = bytes ? check_node(node, why) ?: check_amount(bytes, why) : 0;
		if (err)
			return err;
		if (wanted > blocks[node])
			return nagi_refuse(why, -ENOMEM,
					   "%s has %lu MiB of memory on node %d, not %lu MiB",
					   owner == NAGI_POOL ? "the pool" : "the instance",
					   MIB(blocks[node]), node, MIB(wanted));
		blocks[node] = wanted;
	}
	return 0;
}

static bool count_off(u32 *blocks, unsigned long block)
{
	return blocks[node_of(block)] && blocks[node_of(block)]--;
}

int nagi_release_memory(const struct nagi_amounts *amounts, struct nagi_refusal *why)
{
	u32 blocks[NAGI_MAX_NODES];

	if (count_out(amounts, NAGI_POOL, blocks, why))
		return -EINVAL;
	for_each_block(block, NAGI_POOL) {
		if (count_off(blocks, block))
			free_block(block);
	}
	return 0;
}

int nagi_move_memory(const struct nagi_amounts *amounts, int from, int to, struct nagi_refusal *why)
{
	u32 blocks[NAGI_MAX_NODES];
	int err = count_out(amounts, from, blocks, why);

	if (err)
		return from == NAGI_POOL ? err : -EINVAL;
	for_each_block(block, from) {
		if (count_off(blocks, block))
			set_owner(block, to);
	}
	return 0;
}

static bool is_pinned(unsigned long block)
{
	for (unsigned int i = 0; i < BLOCK_PAGES; i++) {
		if (page_ref_count(first_page(block) + i) != 1)
			return true;
	}
	return false;
}

void nagi_recover_memory(int instance)
{
	unsigned long lost = 0, patience = PIN_PATIENCE;

	for_each_block(block, instance) {
		for (; patience && is_pinned(block); patience--)
			schedule_timeout_uninterruptible(1);
		if (!patience && is_pinned(block)) {
			free_block(block);
			lost++;
		} else {
			put_in_pool(block);
		}
	}
	if (lost)
		pr_notice("mcos%d: %lu MiB that I/O still pins went back to Linux\n", instance,
			  MIB(lost));
}

bool nagi_any_memory_reserved(void)
{
	unsigned long block;
	void *entry;

	xa_for_each(&owners, block, entry) {
		if (entry != tag(ARRIVING))
			return true;
	}
	return false;
}

bool nagi_is_reserved(unsigned long pfn)
{
	return xa_load(&owners, pfn / BLOCK_PAGES);
}

bool nagi_find_reserved_page(unsigned long *pfn, unsigned long last, int *owner)
{
	unsigned long block;
	void *entry;

	xa_for_each_range(&owners, block, entry, *pfn / BLOCK_PAGES, last / BLOCK_PAGES) {
		if (entry != tag(ARRIVING)) {
			*owner = xa_to_value(entry) + ARRIVING;
			*pfn = max(*pfn, block * BLOCK_PAGES);
			return *pfn <= last;
		}
	}
	return false;
}

nagi_user_t nagi_user_of_memory(int instance)
{
	bool is_used = false;

	for_each_block(block, instance)
		is_used |= xa_get_mark(&owners, block, USED);
	return is_used ? READ_ONCE(last_user) : NAGI_NO_USER;
}

void nagi_set_user_of_memory(int instance, nagi_user_t user)
{
	mutex_lock(&last_user_lock);
	for_each_block(block, instance)
		xa_clear_mark(&owners, block, USED);
	WRITE_ONCE(last_user, xa_marked(&owners, USED) ? nagi_both_users(last_user, user) : user);
	for_each_block(block, instance) {
		if (user != NAGI_NO_USER)
			xa_set_mark(&owners, block, USED);
	}
	mutex_unlock(&last_user_lock);
}

void nagi_give_up_block(unsigned long pfn)
{
	free_block(pfn / BLOCK_PAGES);
}

bool nagi_next_chunk(int owner, struct nagi_chunk *chunk)
{
	unsigned long first = (chunk->start + chunk->size) / NAGI_CHUNK_ALIGN, end;

	if (!find_block(owner, &first))
		return false;
	for (end = first + 1; xa_load(&owners, end) == tag(owner) && node_of(end) == node_of(first);
	     end++)
		;
	chunk->start = first * NAGI_CHUNK_ALIGN;
	chunk->size = (end - first) * NAGI_CHUNK_ALIGN;
	chunk->node = node_of(first);
	return true;
}

unsigned int nagi_count_chunks(int owner)
{
	struct nagi_chunk chunk = {};
	unsigned int count = 0;

	while (nagi_next_chunk(owner, &chunk))
		count++;
	return count;
}

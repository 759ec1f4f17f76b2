// SPDX-License-Identifier: GPL-2.0
/* Memory is held in blocks of NAGI_CHUNK_ALIGN, split into single pages with one reference each. */
#include "linux-driver/partition/blocks.h"

#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/xarray.h>

/* The owner of what the reservation under way has taken so far. */
#define ARRIVING (NAGI_POOL - 1)

#define PIN_PATIENCE HZ

/* By physical address over NAGI_CHUNK_ALIGN. Overwriting an entry cannot fail. */
static DEFINE_XARRAY(owners);

/* The blocks with this mark may hold data, and all of it is this user's. */
#define USED XA_MARK_0
static nagi_user_t last_user;
static DEFINE_MUTEX(last_user_lock);

static void *tag(int owner)
{
	return xa_mk_value(owner - ARRIVING);
}

static struct page *first_page(unsigned long block)
{
	return pfn_to_page(block * NAGI_BLOCK_PAGES);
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
	for (unsigned int i = 0; i < NAGI_BLOCK_PAGES; i++)
		put_page(first_page(block) + i);
	cond_resched();
}

static bool has_bad_page(unsigned long block)
{
	for (unsigned int i = 0; i < NAGI_BLOCK_PAGES; i++) {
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

int nagi_add_arriving_block(unsigned long block)
{
	const int err = nagi_allocation_fails()
				? -ENOMEM
				: xa_insert(&owners, block, tag(ARRIVING), GFP_KERNEL);

	if (err)
		free_block(block);
	return err;
}

void nagi_free_arriving_blocks(void)
{
	for_each_block(block, ARRIVING)
		free_block(block);
}

void nagi_pool_arriving_blocks(void)
{
	for_each_block(block, ARRIVING)
		put_in_pool(block);
}

int nagi_check_amount(int node, u64 bytes, struct nagi_refusal *why)
{
	if (node >= MAX_NUMNODES || !node_state(node, N_MEMORY))
		return nagi_refuse(why, -EINVAL,
				   "there is no memory on node %d: the nodes are %*pbl", node,
				   nodemask_pr_args(&node_states[N_MEMORY]));
	if (bytes != NAGI_ALL_MEMORY && !IS_ALIGNED(bytes, NAGI_CHUNK_ALIGN))
		return nagi_refuse(why, -EINVAL, "%llu bytes is not a multiple of %lu MiB", bytes,
				   NAGI_MIB(1));
	return 0;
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
		err = bytes ? nagi_check_amount(node, bytes, why) : 0;
		if (err)
			return err;
		if (wanted > blocks[node])
			return nagi_refuse(why, -ENOMEM,
					   "%s has %lu MiB of memory on node %d, not %lu MiB",
					   owner == NAGI_POOL ? "the pool" : "the instance",
					   NAGI_MIB(blocks[node]), node, NAGI_MIB(wanted));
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
	for (unsigned int i = 0; i < NAGI_BLOCK_PAGES; i++) {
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
			  NAGI_MIB(lost));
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
	return xa_load(&owners, pfn / NAGI_BLOCK_PAGES);
}

bool nagi_find_reserved_page(unsigned long *pfn, unsigned long last, int *owner)
{
	unsigned long block;
	void *entry;

	xa_for_each_range(&owners, block, entry, *pfn / NAGI_BLOCK_PAGES, last / NAGI_BLOCK_PAGES) {
		if (entry != tag(ARRIVING)) {
			*owner = xa_to_value(entry) + ARRIVING;
			*pfn = max(*pfn, block * NAGI_BLOCK_PAGES);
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
	free_block(pfn / NAGI_BLOCK_PAGES);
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

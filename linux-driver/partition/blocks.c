// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/blocks.h"

#include <linux/mm.h>
#include <linux/sched.h>

#define PIN_PATIENCE HZ

static void *tag(int owner)
{
	return xa_mk_value(owner - NAGI_ARRIVING);
}

bool nagi_find_block(struct nagi_device *device, int owner, unsigned long *block)
{
	for (void *entry = xa_find(&device->blocks, block, ULONG_MAX, XA_PRESENT); entry;
	     entry = xa_find_after(&device->blocks, block, ULONG_MAX, XA_PRESENT)) {
		if (entry == tag(owner))
			return true;
	}
	return false;
}

static void set_owner(struct nagi_device *device, unsigned long block, int owner)
{
	xa_store(&device->blocks, block, tag(owner), GFP_NOWAIT);
}

void nagi_free_block(struct nagi_device *device, unsigned long block)
{
	xa_erase(&device->blocks, block);
	if (device->memory_ops->give_to_linux)
		device->memory_ops->give_to_linux(block);
	cond_resched();
}

static bool has_bad_page(const struct nagi_device *device, unsigned long block)
{
	struct page *first = pfn_to_page(PHYS_PFN(device->base + block * NAGI_CHUNK_ALIGN));

	for (unsigned int i = 0; i < NAGI_BLOCK_PAGES; i++) {
		if (PageHWPoison(first + i))
			return true;
	}
	return false;
}

static void put_in_pool(struct nagi_device *device, unsigned long block)
{
	if (has_bad_page(device, block))
		nagi_free_block(device, block);
	else
		set_owner(device, block, NAGI_POOL);
	cond_resched();
}

int nagi_add_arriving_block(struct nagi_device *device, unsigned long block)
{
	const int err = nagi_allocation_fails()
				? -ENOMEM
				: xa_insert(&device->blocks, block, tag(NAGI_ARRIVING), GFP_KERNEL);

	if (err)
		nagi_free_block(device, block);
	return err;
}

void nagi_free_arriving_blocks(struct nagi_device *device)
{
	for_each_block(block, device, NAGI_ARRIVING)
		nagi_free_block(device, block);
}

void nagi_pool_arriving_blocks(struct nagi_device *device)
{
	for_each_block(block, device, NAGI_ARRIVING)
		put_in_pool(device, block);
}

int nagi_check_amount(const struct nagi_device *device, int node, u64 bytes,
		      struct nagi_refusal *why)
{
	const int err =
		nagi_check_present(device, why) ?: device->memory_ops->check_node(node, why);

	if (!err && bytes != NAGI_ALL_MEMORY && !IS_ALIGNED(bytes, NAGI_CHUNK_ALIGN))
		return nagi_refuse(why, -EINVAL, "%llu bytes is not a multiple of %lu MiB", bytes,
				   NAGI_MIB(1));
	return err;
}

/* Turns @amounts into numbers of blocks, all of which @owner has. */
static int count_out(struct nagi_device *device, const struct nagi_amounts *amounts, int owner,
		     u32 *blocks, struct nagi_refusal *why)
{
	memset32(blocks, 0, NAGI_MAX_NODES);
	for_each_block(block, device, owner)
		blocks[device->memory_ops->node_of(block)]++;

	for (int node = 0; node < NAGI_MAX_NODES; node++) {
		const u64 bytes = amounts->bytes[node];
		const unsigned long wanted = bytes / NAGI_CHUNK_ALIGN;
		int err;

		if (bytes == NAGI_ALL_MEMORY)
			continue;
		err = bytes ? nagi_check_amount(device, node, bytes, why) : 0;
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

static bool count_off(const struct nagi_device *device, u32 *blocks, unsigned long block)
{
	u32 *const left = &blocks[device->memory_ops->node_of(block)];

	return *left && (*left)--;
}

int nagi_release_memory(struct nagi_device *device, const struct nagi_amounts *amounts,
			struct nagi_refusal *why)
{
	u32 blocks[NAGI_MAX_NODES];

	if (count_out(device, amounts, NAGI_POOL, blocks, why))
		return -EINVAL;
	for_each_block(block, device, NAGI_POOL) {
		if (count_off(device, blocks, block))
			nagi_free_block(device, block);
	}
	return 0;
}

int nagi_move_memory(struct nagi_device *device, const struct nagi_amounts *amounts, int from,
		     int to, struct nagi_refusal *why)
{
	u32 blocks[NAGI_MAX_NODES];
	int err = count_out(device, amounts, from, blocks, why);

	if (err)
		return from == NAGI_POOL ? err : -EINVAL;
	for_each_block(block, device, from) {
		if (count_off(device, blocks, block))
			set_owner(device, block, to);
	}
	return 0;
}

void nagi_recover_memory(struct nagi_device *device, int instance)
{
	const struct nagi_memory_ops *ops = device->memory_ops;
	unsigned long lost = 0, patience = PIN_PATIENCE;

	for_each_block(block, device, instance) {
		for (; patience && ops->is_held(device, block); patience--)
			schedule_timeout_uninterruptible(1);
		if (!patience && ops->give_to_linux && ops->is_held(device, block)) {
			nagi_free_block(device, block);
			lost++;
		} else {
			put_in_pool(device, block);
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

	for_each_device(device) {
		xa_for_each(&device->blocks, block, entry) {
			if (entry != tag(NAGI_ARRIVING))
				return true;
		}
	}
	return false;
}

static bool is_wanted(const struct nagi_device *device, enum nagi_blocks_wanted wanted,
		      unsigned long block)
{
	const struct nagi_memory_ops *ops = device->memory_ops;

	cond_resched();
	return wanted == NAGI_ALL_BLOCKS || ops->give_to_linux || !ops->is_held(device, block);
}

bool nagi_next_chunk(struct nagi_device *device, int owner, enum nagi_blocks_wanted wanted,
		     struct nagi_chunk *chunk)
{
	unsigned long first = (chunk->start + chunk->size) / NAGI_CHUNK_ALIGN, end;

	for (;; first++) {
		if (!nagi_find_block(device, owner, &first))
			return false;
		if (is_wanted(device, wanted, first))
			break;
	}
	chunk->node = device->memory_ops->node_of(first);
	for (end = first + 1;
	     xa_load(&device->blocks, end) == tag(owner) &&
	     device->memory_ops->node_of(end) == chunk->node && is_wanted(device, wanted, end);
	     end++)
		;
	chunk->start = first * NAGI_CHUNK_ALIGN;
	chunk->size = (end - first) * NAGI_CHUNK_ALIGN;
	return true;
}

unsigned int nagi_count_chunks(struct nagi_device *device, int owner,
			       enum nagi_blocks_wanted wanted)
{
	struct nagi_chunk chunk = {};
	unsigned int count = 0;

	while (nagi_next_chunk(device, owner, wanted, &chunk))
		count++;
	return count;
}

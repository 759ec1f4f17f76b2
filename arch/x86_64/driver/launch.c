// SPDX-License-Identifier: GPL-2.0
/* The first page table, which a core needs only until it has started. */
#include <linux/io.h>
#include <linux/mm.h>

#include "arch/x86_64/driver/parking.h"
#include "arch/x86_64/page_bits.h"
#include "linux-driver/machine/machine.h"

#define TOP_LEVEL 3
#define KERNEL_BITS (NAGI_PTE_PRESENT | NAGI_PTE_WRITABLE)

struct nagi_launch {
	struct list_head tables;
	u64 *root;
	const struct nagi_boot *boot;
};

static u64 *new_table(struct nagi_launch *launch, gfp_t zone)
{
	struct page *page =
		nagi_allocation_fails() ? NULL : alloc_page(GFP_KERNEL | __GFP_ZERO | zone);

	if (!page)
		return NULL;
	list_add(&page->lru, &launch->tables);
	return page_address(page);
}

static u64 *slot_in(u64 *table, u64 address, int level)
{
	return &table[(address >> (PAGE_SHIFT + 9 * level)) % PTRS_PER_PTE];
}

static bool map(struct nagi_launch *launch, u64 address, phys_addr_t frame, int leaf_level)
{
	u64 *table = launch->root;

	for (int level = TOP_LEVEL; level > leaf_level; level--) {
		u64 *slot = slot_in(table, address, level);

		table = *slot ? phys_to_virt(*slot & NAGI_PTE_ADDRESS) : new_table(launch, 0);
		if (!table)
			return false;
		*slot = virt_to_phys(table) | KERNEL_BITS;
	}
	*slot_in(table, address, leaf_level) =
		frame | KERNEL_BITS | (leaf_level ? NAGI_PTE_LARGE : 0);
	return true;
}

static bool build_page_table(struct nagi_launch *launch, const struct nagi_boot *boot)
{
	const struct nagi_chunk *chunks = phys_to_virt(boot->chunks);

	/* A core loads it in 32-bit mode. */
	launch->root = new_table(launch, __GFP_DMA32);
	if (!launch->root || !map(launch, NAGI_IMAGE_BASE, boot->image, 1))
		return false;
	for (const struct nagi_chunk *chunk = chunks; chunk < chunks + boot->chunk_count; chunk++) {
		for (u64 at = chunk->start; at < chunk->start + chunk->size;
		     at += NAGI_CHUNK_ALIGN) {
			if (!map(launch, NAGI_DIRECT_MAP + at, at, 1))
				return false;
		}
	}
	return true;
}

struct nagi_launch *nagi_launch_begin(const struct nagi_boot *boot)
{
	struct nagi_launch *launch = nagi_zalloc(sizeof(*launch));

	if (!launch)
		return NULL;
	INIT_LIST_HEAD(&launch->tables);
	launch->boot = boot;
	if (build_page_table(launch, boot))
		return launch;
	nagi_launch_end(launch);
	return NULL;
}

int nagi_launch_core(struct nagi_launch *launch, struct nagi_parking *parking, unsigned int index)
{
	const struct nagi_image_header *image = phys_to_virt(launch->boot->image);
	struct nagi_parking_page *page = parking->page;

	if (!map(launch, virt_to_phys(page), virt_to_phys(page), 0))
		return -ENOMEM;
	page->page_table = virt_to_phys(launch->root);
	page->entry = image->entry;
	page->boot_record = __pa(launch->boot);
	page->core_index = index;
	return nagi_unpark(parking);
}

void nagi_launch_end(struct nagi_launch *launch)
{
	struct page *page, *next;

	list_for_each_entry_safe(page, next, &launch->tables, lru)
		__free_page(page);
	kvfree(launch);
}

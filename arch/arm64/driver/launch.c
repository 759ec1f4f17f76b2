// SPDX-License-Identifier: GPL-2.0
/* The first page tables, which a core needs only until it has started. */
#include <linux/io.h>
#include <linux/mm.h>

#include <asm/cacheflush.h>
#include <asm/cpufeature.h>

#include "arch/arm64/driver/entries.h"
#include "arch/arm64/driver/parking.h"
#include "linux-driver/machine/machine.h"

#define SHIFT_AT(level) (PAGE_SHIFT + (PAGE_SHIFT - 3) * (level))
#define BLOCK_BYTES BIT_ULL(SHIFT_AT(1))
#define DATA (nagi_bits_for_lwk() | NAGI_PTE_NO_LWK_EXECUTE)
#define IDENTITY (nagi_bits_for_lwk() | NAGI_PTE_NOT_GLOBAL)

#define ADDRESSES_OF_48_BITS 5
#define TCR_ADDRESS_SIZE_SHIFT 32
#define TCR_EXTRA_LEVEL BIT_ULL(59)

struct nagi_launch {
	struct list_head tables;
	u64 *lower, *upper;
	u64 *above_lower; /* If there is an extra level. */
	const struct nagi_boot *boot;
	const struct nagi_parking *latest;
};

static u64 *new_table(struct nagi_launch *launch)
{
	struct page *page = nagi_allocation_fails() ? NULL : alloc_page(GFP_KERNEL | __GFP_ZERO);

	if (!page)
		return NULL;
	list_add(&page->lru, &launch->tables);
	return page_address(page);
}

static u64 *find_slot(struct nagi_launch *launch, u64 address, int leaf_level)
{
	u64 *table = (s64)address < 0 ? launch->upper : launch->lower;

	address &= GENMASK_ULL(NAGI_USER_BITS - 1, 0);
	for (int level = NAGI_PAGE_LEVELS - 1;; level--) {
		u64 *slot = &table[(address >> SHIFT_AT(level)) % PTRS_PER_PTE];

		if (level == leaf_level)
			return slot;
		table = *slot ? phys_to_virt(*slot & NAGI_PTE_ADDRESS) : new_table(launch);
		if (!table)
			return NULL;
		/* A core that has started may still walk here, and must find the new table empty.
		 */
		smp_store_release(slot,
				  virt_to_phys(table) | NAGI_PTE_PRESENT | NAGI_PTE_NOT_BLOCK);
	}
}

static bool map(struct nagi_launch *launch, u64 address, phys_addr_t start, u64 size, u64 bits)
{
	for (u64 done = 0; done < size;) {
		const bool is_block = IS_ALIGNED((address + done) | (start + done), BLOCK_BYTES) &&
				      size - done >= BLOCK_BYTES;
		u64 *slot = find_slot(launch, address + done, is_block);

		if (!slot)
			return false;
		WRITE_ONCE(*slot, (start + done) | bits | (is_block ? 0 : NAGI_PTE_NOT_BLOCK));
		done += is_block ? BLOCK_BYTES : PAGE_SIZE;
	}
	return true;
}

static bool build_page_tables(struct nagi_launch *launch, const struct nagi_boot *boot)
{
	const struct nagi_chunk *chunks = phys_to_virt(boot->chunks);

	launch->lower = new_table(launch);
	launch->upper = launch->lower ? new_table(launch) : NULL;
	if (!launch->upper ||
	    !map(launch, NAGI_IMAGE_BASE, boot->image, NAGI_CHUNK_ALIGN, nagi_bits_for_lwk()) ||
	    !map(launch, boot->image, boot->image, NAGI_CHUNK_ALIGN, IDENTITY))
		return false;
	for (const struct nagi_chunk *chunk = chunks; chunk < chunks + boot->chunk_count; chunk++) {
		if (!map(launch, NAGI_DIRECT_MAP + chunk->start, chunk->start, chunk->size, DATA))
			return false;
	}
	if (nagi_has_extra_level()) {
		launch->above_lower = new_table(launch);
		if (!launch->above_lower)
			return false;
		*launch->above_lower =
			virt_to_phys(launch->lower) | NAGI_PTE_PRESENT | NAGI_PTE_NOT_BLOCK;
	}
	return true;
}

/* The lower half is as wide as Linux's, and the LWK keeps it so. */
static u64 translation_control(const struct nagi_boot *boot)
{
	const u64 address_size = min_t(u64, boot->machine.id.mmfr0 & 15, ADDRESSES_OF_48_BITS);
	const u64 further_bits = max_t(u64, vabits_actual, NAGI_USER_BITS) - NAGI_USER_BITS;

	return (NAGI_TCR - further_bits) | address_size << TCR_ADDRESS_SIZE_SHIFT |
	       (nagi_has_extra_level() ? TCR_EXTRA_LEVEL : 0);
}

struct nagi_launch *nagi_launch_begin(const struct nagi_boot *boot)
{
	const struct nagi_image_header *image = phys_to_virt(boot->image);
	struct nagi_launch *launch = nagi_zalloc(sizeof(*launch));

	if (!launch)
		return NULL;
	INIT_LIST_HEAD(&launch->tables);
	launch->boot = boot;
	caches_clean_inval_pou((unsigned long)image, (unsigned long)image + image->memory_size);
	if (build_page_tables(launch, boot))
		return launch;
	nagi_launch_end(launch);
	return NULL;
}

int nagi_launch_core(struct nagi_launch *launch, struct nagi_parking *parking, unsigned int index)
{
	const struct nagi_boot *boot = launch->boot;
	const struct nagi_image_header *image = phys_to_virt(boot->image);
	const phys_addr_t page = virt_to_phys(parking->page);
	const struct nagi_trampoline orders = {
		.mair = NAGI_MAIR,
		.tcr = translation_control(boot),
		.ttbr0 = virt_to_phys(launch->above_lower ?: launch->lower),
		.ttbr1 = virt_to_phys(launch->upper),
		.entry = image->entry,
		.boot_record = __pa(boot),
		.core_index = index,
	};

	if (!map(launch, page, page, PAGE_SIZE, IDENTITY))
		return -ENOMEM;
	launch->latest = parking;
	return nagi_unpark(parking, &orders);
}

void nagi_launch_end(struct nagi_launch *launch)
{
	struct page *page, *next;

	/* A core that neither started nor stopped keeps the tables. */
	if (!launch->latest || !launch->latest->is_stuck) {
		list_for_each_entry_safe(page, next, &launch->tables, lru)
			__free_page(page);
	}
	kvfree(launch);
}

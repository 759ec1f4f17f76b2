// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/card/memory.h"

#include <linux/memremap.h>
#include <linux/mm.h>
#include <linux/module.h>

#include "linux-driver/base/compat.h"

static unsigned int card_copies_percent = 12;
module_param(card_copies_percent, uint, 0444);
MODULE_PARM_DESC(
	card_copies_percent,
	"The part of a card's memory that is for the pages of programs and files (1 to 90)");

/*
 * Linux pins only the first kind of device page for good, and takes only the second as a process's
 * anonymous memory.
 */
struct nagi_card_memory {
	struct dev_pagemap for_lwk, for_copies;
	struct list_head *links;

	spinlock_t lock; /* Pages are freed in any context. */
	struct page *free;
	unsigned long free_count, total;
};

static void take_back(struct nagi_card_memory *memory, struct page *page)
{
	unsigned long flags;

	spin_lock_irqsave(&memory->lock, flags);
	set_page_private(page, (unsigned long)memory->free);
	memory->free = page;
	memory->free_count++;
	spin_unlock_irqrestore(&memory->lock, flags);
}

static void on_freed(nagi_device_page_t *freed)
{
	struct page *page = (struct page *)freed;

	take_back(container_of(page_pgmap(page), struct nagi_card_memory, for_copies), page);
	module_put(THIS_MODULE);
}

static const struct dev_pagemap_ops copy_operations = { .NAGI_DEVICE_PAGE_FREE = on_freed };

struct page *nagi_card_take_page(struct nagi_card *card, bool needed)
{
	struct nagi_card_memory *memory = card->memory;
	struct page *page = NULL;

	spin_lock_irq(&memory->lock);
	if (memory->free_count > (needed ? 0 : memory->total / 4)) {
		page = memory->free;
		memory->free = (struct page *)page_private(page);
		memory->free_count--;
	}
	spin_unlock_irq(&memory->lock);
	if (!page)
		return NULL;
	__module_get(THIS_MODULE);
	set_page_private(page, 0);
	nagi_init_device_page(page, &memory->for_copies);
	return page;
}

u64 nagi_card_copied_bytes(const struct nagi_card *card)
{
	return PFN_PHYS(card->memory->total - READ_ONCE(card->memory->free_count));
}

static struct page *page_at(const struct nagi_card *card, u64 address)
{
	return pfn_to_page(PHYS_PFN(card->aperture + address));
}

struct list_head *nagi_card_link_of(const struct nagi_card *card, const struct page *page)
{
	return &card->memory->links[page - page_at(card, 0)];
}

struct page *nagi_card_page_of(const struct nagi_card *card, const struct list_head *link)
{
	return page_at(card, PFN_PHYS(link - card->memory->links));
}

bool nagi_card_block_is_held(const struct nagi_card *card, u64 address)
{
	for (u64 at = address; at < address + NAGI_CHUNK_ALIGN; at += PAGE_SIZE) {
		if (page_ref_count(page_at(card, at)) != 1)
			return true;
	}
	return false;
}

static int map_part(struct nagi_card *card, struct dev_pagemap *part, u64 start, u64 end)
{
	part->range = (struct range){ card->aperture + start, card->aperture + end - 1 };
	part->nr_range = 1;
	return nagi_allocation_fails()
		       ? -ENOMEM
		       : PTR_ERR_OR_ZERO(memremap_pages(part, dev_to_node(card->device)));
}

int nagi_card_map_memory(struct nagi_card *card)
{
	const u64 for_copies =
		(card->end - card->start) * clamp(card_copies_percent, 1U, 90U) / 100;
	struct nagi_card_memory *memory = nagi_zalloc(sizeof(*memory));
	int err = -ENOMEM;

	if (!memory)
		return err;
	card->lwk_end = card->end - ALIGN(for_copies, NAGI_CHUNK_ALIGN);
	spin_lock_init(&memory->lock);
	memory->links = nagi_zalloc(PHYS_PFN(card->lwk_end) * sizeof(*memory->links));
	if (!memory->links)
		goto out_free;
	memory->for_lwk.type = MEMORY_DEVICE_GENERIC;
	err = map_part(card, &memory->for_lwk, card->start, card->lwk_end);
	if (err)
		goto out_free;
	memory->for_copies.type = MEMORY_DEVICE_COHERENT;
	memory->for_copies.ops = &copy_operations;
	memory->for_copies.owner = memory;
	err = map_part(card, &memory->for_copies, card->lwk_end, card->end);
	if (err)
		goto out_unmap;
	for (u64 at = card->end; at > card->lwk_end; at -= PAGE_SIZE, memory->total++)
		take_back(memory, page_at(card, at - PAGE_SIZE));
	card->memory = memory;
	return 0;

out_unmap:
	memunmap_pages(&memory->for_lwk);
out_free:
	kvfree(memory->links);
	kvfree(memory);
	return err;
}

bool nagi_card_is_any_held(const struct nagi_card *card)
{
	for (u64 at = card->start; at < card->lwk_end; at += NAGI_CHUNK_ALIGN) {
		if (nagi_card_block_is_held(card, at))
			return true;
		cond_resched();
	}
	return false;
}

/* Each copy holds the module, and Linux waits for the last. It does not for the LWK's pages. */
void nagi_card_unmap_memory(struct nagi_card *card)
{
	struct nagi_card_memory *memory = card->memory;

	memunmap_pages(&memory->for_copies);
	kvfree(memory->links);
	if (nagi_card_is_any_held(card)) {
		dev_warn(card->device, "I/O still pins some of its memory, which stays mapped\n");
		return;
	}
	memunmap_pages(&memory->for_lwk);
	kvfree(memory);
}

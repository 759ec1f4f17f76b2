// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/memory/card_pages.h"

#include <linux/highmem.h>
#include <linux/migrate.h>
#include <linux/userfaultfd_k.h>

#include "linux-driver/card/memory.h"
#include "linux-driver/memory/proxy_table.h"

#define BATCH 16

/* A reference that a system call holds for a moment is enough to keep a page where it is. */
#define MOST_TRIES 8

/* A mapping up to this size is likely to be a program's, and not its input. */
#define SMALL_MAPPING SZ_16M

static bool can_move(struct vm_area_struct *vma)
{
	return (vma->vm_flags & (VM_SHARED | VM_MAYWRITE)) == VM_MAYWRITE &&
	       !(vma->vm_flags & (VM_SPECIAL | VM_HUGETLB)) && !vma_is_dax(vma) &&
	       !userfaultfd_armed(vma);
}

bool nagi_maps_card(const struct nagi_card *card, pte_t entry)
{
	return pte_present(entry) && nagi_lies_on_card(card, PFN_PHYS(pte_pfn(entry)));
}

/* Nothing holds the page, so these may be wrong. Linux checks again as it moves one. */
static bool should_move(const struct nagi_card *card, pte_t entry)
{
	return pte_present(entry) && !nagi_maps_card(card, entry) &&
	       !folio_maybe_dma_pinned(page_folio(pte_page(entry)));
}

static bool is_own_copy(pte_t entry)
{
	struct folio *folio = page_folio(pte_page(entry));

	return folio_test_anon(folio) && !folio_test_ksm(folio);
}

/* Linux moves only anonymous pages, and makes one as for a debugger's write. */
static bool make_movable(struct vm_area_struct *vma, unsigned long address, pte_t entry)
{
	return is_own_copy(entry) ||
	       !(handle_mm_fault(vma, address, FAULT_FLAG_WRITE | FAULT_FLAG_REMOTE, NULL) &
		 VM_FAULT_ERROR);
}

static void give_up(struct page *place)
{
	unlock_page(place);
	put_page(place);
}

static void move(struct nagi_card *card, struct vm_area_struct *vma, unsigned long start,
		 struct page **places, unsigned int count)
{
	unsigned long from[BATCH] = {}, to[BATCH] = {};
	struct migrate_vma migration = { .vma = vma,
					 .src = from,
					 .dst = to,
					 .start = start,
					 .end = start + PFN_PHYS(count),
					 .pgmap_owner = card->memory,
					 .flags = MIGRATE_VMA_SELECT_SYSTEM };
	const bool has_begun = !migrate_vma_setup(&migration);

	for (unsigned int index = 0; index < count; index++) {
		struct page *page = migrate_pfn_to_page(from[index]);

		if (page && (from[index] & MIGRATE_PFN_MIGRATE)) {
			copy_highpage(places[index], page);
			to[index] = migrate_pfn(page_to_pfn(places[index]));
		} else {
			give_up(places[index]);
		}
	}
	if (has_begun) {
		migrate_vma_pages(&migration);
		migrate_vma_finalize(&migration);
	}
}

/* In runs, since each move revokes all of its range. Returns false once the card has no room. */
static bool move_range(struct nagi_card *card, struct vm_area_struct *vma, unsigned long start,
		       unsigned long end)
{
	const bool is_needed =
		(vma->vm_flags & VM_EXEC) || vma->vm_end - vma->vm_start <= SMALL_MAPPING;
	struct page *places[BATCH];
	bool has_room = true;

	while (start < end && has_room) {
		unsigned int count = 0;

		for (unsigned long at = start; at < end && count < BATCH;
		     at += PAGE_SIZE, count++) {
			const pte_t entry = nagi_read_entry(vma->vm_mm, at);

			if (!should_move(card, entry))
				break;
			places[count] = nagi_card_take_page(card, is_needed);
			has_room = places[count];
			if (!has_room)
				break;
			if (!make_movable(vma, at, entry)) {
				give_up(places[count]);
				break;
			}
		}
		if (count)
			move(card, vma, start, places, count);
		start += PFN_PHYS(max(count, 1U));
	}
	return has_room;
}

bool nagi_move_to_card(struct nagi_card *card, const struct nagi_lending *fault)
{
	struct vm_area_struct *vma = fault->vma;
	const unsigned long wanted = fault->address;
	bool is_there;

	/* Debian's 6.1 for arm64 cannot move a page to a device. */
	if (!IS_ENABLED(CONFIG_DEVICE_MIGRATION) || !can_move(vma))
		return false;
	mutex_lock(&fault->mirror->moving_lock);
	if (move_range(card, vma, wanted, fault->end))
		move_range(card, vma, fault->start, wanted);
	for (int tries = 1;
	     tries < MOST_TRIES && should_move(card, nagi_read_entry(vma->vm_mm, wanted)) &&
	     move_range(card, vma, wanted, wanted + PAGE_SIZE);
	     tries++)
		cond_resched();
	is_there = nagi_maps_card(card, nagi_read_entry(vma->vm_mm, wanted));
	mutex_unlock(&fault->mirror->moving_lock);
	return is_there;
}

/* Such a page is never reclaimed, so Linux has no use for its dirty flag. */
static void revoke_dirty_pages(struct nagi_card *card, struct nagi_mirror *mirror,
			       unsigned long start, unsigned long end)
{
	for (unsigned long at = start; at < end; at += PAGE_SIZE) {
		const pte_t entry = nagi_read_entry(current->mm, at);

		if (nagi_maps_card(card, entry) &&
		    folio_test_clear_dirty(page_folio(pte_page(entry))))
			nagi_mirror_revoke(mirror, at, at + PAGE_SIZE);
	}
}

/* A mapping may be vast, and little of it lent. */
static void revoke_in_lent_blocks(struct nagi_card *card, struct nagi_mirror *mirror,
				  unsigned long start, unsigned long end)
{
	while (start < end && nagi_loans_may_have(&mirror->loans, start, end) &&
	       !fatal_signal_pending(current)) {
		const unsigned long stop = min(ALIGN(start + 1, NAGI_LOAN_BLOCK), end);

		if (nagi_loans_may_have(&mirror->loans, start, stop))
			revoke_dirty_pages(card, mirror, start, stop);
		start = stop;
		cond_resched();
	}
}

void nagi_revoke_changed_code(struct nagi_card *card, struct nagi_mirror *mirror)
{
	VMA_ITERATOR(iterator, current->mm, 0);
	struct vm_area_struct *vma;

	if (mmap_read_lock_killable(current->mm))
		return;
	mutex_lock(&mirror->moving_lock);
	for_each_vma(iterator, vma) {
		if ((vma->vm_flags & VM_EXEC) && vma->anon_vma && can_move(vma))
			revoke_in_lent_blocks(card, mirror, vma->vm_start, vma->vm_end);
	}
	mutex_unlock(&mirror->moving_lock);
	mmap_read_unlock(current->mm);
}

void *nagi_new_card_list(void)
{
	return nagi_zalloc(PAGE_SIZE);
}

int nagi_send_list(struct nagi_link *link, const struct nagi_lending *fault, bool only_near, u64 to)
{
	const unsigned int count = PHYS_PFN(fault->end - fault->start);
	const unsigned int wanted = PHYS_PFN(fault->address - fault->start);
	u64 *pages = fault->pages;

	for (unsigned int index = 0; index < count; index++) {
		const phys_addr_t page = pages[index] & PAGE_MASK;
		const bool goes = pages[index] && (!only_near || index == wanted ||
						   nagi_lies_on_card(link->card, page));
		const u64 address = goes ? nagi_to_lwk(link, page) : 0;

		pages[index] = address ? address | offset_in_page(pages[index]) : 0;
	}
	memcpy(nagi_at(link, to), pages, count * sizeof(*pages));
	return pages[wanted] ? 0 : -ENODEV;
}

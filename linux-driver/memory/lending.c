// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/memory/lending.h"

#include <linux/hmm.h>
#include <linux/hugetlb_inline.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/memory/proxy_table.h"
#include "linux-driver/memory/window.h"

static u64 describe_page(unsigned long pfn, bool writable)
{
	return PFN_PHYS(pfn) | NAGI_MIRROR_PRESENT | (writable ? NAGI_MIRROR_WRITABLE : 0);
}

static bool allows(u64 page, bool write)
{
	return page & (write ? NAGI_MIRROR_WRITABLE : NAGI_MIRROR_PRESENT);
}

static void look_at_device(const struct nagi_lending *lending, unsigned int count)
{
	for (unsigned int page = 0; page < count; page++) {
		unsigned long pfn;
		bool writable;

		lending->pages[page] = 0;
		if (!nagi_follow_pfn(lending->vma, lending->start + PFN_PHYS(page), &pfn,
				     &writable))
			lending->pages[page] = describe_page(pfn, writable);
	}
}

static bool look_at_small_pages(const struct nagi_lending *lending, unsigned int count)
{
	u64 *pages = lending->pages;
	const pte_t *entries;

	if (is_vm_hugetlb_page(lending->vma))
		return false;
	rcu_read_lock();
	entries = nagi_find_entry(nagi_find_block(lending->vma->vm_mm, lending->start),
				  lending->start);
	for (unsigned int page = 0; entries && page < count; page++) {
		const pte_t entry = READ_ONCE(entries[page]);

		pages[page] = 0;
		if (nagi_entry_allows(entry, false) &&
		    (!pte_special(entry) || is_zero_pfn(pte_pfn(entry))))
			pages[page] = describe_page(pte_pfn(entry), pte_write(entry));
	}
	rcu_read_unlock();
	return entries;
}

static int look_at_any_pages(const struct nagi_lending *lending, unsigned int count,
			     unsigned long sequence)
{
	unsigned long *found = (unsigned long *)lending->pages;
	struct hmm_range range = {
		.notifier = &lending->mirror->notifier,
		.notifier_seq = sequence,
		.start = lending->start,
		.end = lending->end,
		.hmm_pfns = found,
	};
	const int err = hmm_range_fault(&range);

	for (unsigned int page = 0; page < count && !err; page++) {
		const unsigned long flags = found[page];

		found[page] = 0;
		if (flags & HMM_PFN_VALID)
			found[page] = describe_page(page_to_pfn(hmm_pfn_to_page(flags)),
						    flags & HMM_PFN_WRITE);
	}
	return err;
}

/* Whether Linux may drop a page there that it takes as clean. */
static bool tracks_writes(struct vm_area_struct *vma)
{
	return (vma->vm_flags & (VM_WRITE | VM_IO | VM_PFNMAP)) == VM_WRITE &&
	       !nagi_is_window(vma) && !is_vm_hugetlb_page(vma);
}

/* A borrower's writes set no bit that Linux sees, so a page is writable there only if Linux takes
 * it as dirty. */
static void keep_clean_pages_clean(u64 *pages, unsigned int count, unsigned int written)
{
	for (unsigned int page = 0; page < count; page++) {
		struct folio *folio;

		if (!(pages[page] & NAGI_MIRROR_WRITABLE))
			continue;
		folio = page_folio(pfn_to_page(PHYS_PFN(pages[page])));
		if (folio_test_dirty(folio))
			continue;
		if (folio_test_swapbacked(folio) || (page == written && folio_test_anon(folio)))
			folio_mark_dirty(folio);
		else if (page != written)
			pages[page] &= ~NAGI_MIRROR_WRITABLE;
	}
}

int nagi_lend(const struct nagi_lending *lending, struct nagi_mirror_pages *lent)
{
	struct nagi_mirror *mirror = lending->mirror;
	struct vm_area_struct *vma = lending->vma;
	const unsigned long sequence = mmu_interval_read_begin(&mirror->notifier);
	const unsigned int wanted = PHYS_PFN(lending->address - lending->start);
	const bool is_device = vma->vm_flags & (VM_IO | VM_PFNMAP);
	int err = 0;

	lent->start = lending->start;
	lent->count = PHYS_PFN(lending->end - lending->start);
	lent->executable = !!(vma->vm_flags & VM_EXEC);
	lent->cache_mode = nagi_cache_mode(vma);
	if (is_device)
		look_at_device(lending, lent->count);
	else if (nagi_is_window(vma))
		nagi_window_look(vma, lent->start, lent->count, lending->pages);
	else if (!look_at_small_pages(lending, lent->count))
		err = look_at_any_pages(lending, lent->count, sequence);
	if (err)
		return err;
	if (!allows(lending->pages[wanted], lending->write))
		return -EAGAIN;

	mutex_lock(&mirror->lock);
	err = mmu_interval_read_retry(&mirror->notifier, sequence)
		      ? -EBUSY
		      : nagi_loans_add(&mirror->loans, lent, lending->pages,
				       is_device ? 0 : vma_pages(vma));
	if (!err && tracks_writes(vma))
		keep_clean_pages_clean(lending->pages, lent->count,
				       lending->write ? wanted : UINT_MAX);
	lent->revocations = mirror->revocations;
	mutex_unlock(&mirror->lock);
	return err;
}

/* Only Linux's own fault makes a clean page dirty. */
bool nagi_is_ready_to_lend(struct vm_area_struct *vma, unsigned long address, bool write)
{
	pte_t entry;
	u64 page;

	if (nagi_is_window(vma)) {
		nagi_window_look(vma, address, 1, &page);
		return allows(page, write);
	}
	entry = is_vm_hugetlb_page(vma) ? __pte(0) : nagi_read_entry(vma->vm_mm, address);
	return nagi_entry_allows(entry, write) && (!write || pte_dirty(entry));
}

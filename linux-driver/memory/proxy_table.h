/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads Linux's own page table of a proxy. Hold the RCU lock, and either the lock on the mappings
 * or the one with which Linux looks for a page's mappings. Not for hugetlbfs, unless in a notifier.
 */
#ifndef NAGI_MEMORY_PROXY_TABLE_H
#define NAGI_MEMORY_PROXY_TABLE_H

#include <linux/mm.h>

/* The entry for the PMD_SIZE bytes around the address, or NULL. */
static inline pmd_t *nagi_find_block(struct mm_struct *mm, unsigned long address)
{
	pgd_t *pgd = pgd_offset(mm, address);
	p4d_t *p4d;
	pud_t pud;

	if (pgd_none(READ_ONCE(*pgd)))
		return NULL;
	p4d = p4d_offset(pgd, address);
	if (p4d_none(READ_ONCE(*p4d)))
		return NULL;
	pud = READ_ONCE(*pud_offset(p4d, address));
	return pud_present(pud) && !pud_leaf(pud) ? pmd_offset(&pud, address) : NULL;
}

/* NULL unless the block has a table of small pages. */
static inline const pte_t *nagi_find_entry(const pmd_t *block, unsigned long address)
{
	pmd_t value = block ? READ_ONCE(*block) : __pmd(0);

	return pmd_present(value) && !pmd_leaf(value) ? pte_offset_kernel(&value, address) : NULL;
}

/* For a part of a large page it makes one up, which has only the frame, the right to write
 * and the dirty bit. */
static inline pte_t nagi_read_entry(struct mm_struct *mm, unsigned long address)
{
	const pmd_t *block;
	const pte_t *small;
	pte_t entry = __pte(0);
	pmd_t large;

	rcu_read_lock();
	block = nagi_find_block(mm, address);
	large = block ? READ_ONCE(*block) : __pmd(0);
	small = nagi_find_entry(&large, address);
	if (small) {
		entry = READ_ONCE(*small);
	} else if (pmd_present(large) && !pmd_protnone(large)) {
		entry = pfn_pte(pmd_pfn(large) + pte_index(address),
				pmd_write(large) ? PAGE_SHARED : PAGE_READONLY);
		entry = pmd_dirty(large) ? pte_mkdirty(entry) : entry;
	}
	rcu_read_unlock();
	return entry;
}

static inline bool nagi_entry_allows(pte_t entry, bool write)
{
	return pte_present(entry) && !pte_protnone(entry) && (!write || pte_write(entry));
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads Linux's own page table of a proxy. Hold the RCU lock, and either the lock on the mappings
 * or the one with which Linux looks for a page's mappings. Not for hugetlbfs, unless in a notifier.
 */
#ifndef NAGI_MEMORY_PROXY_TABLE_H
#define NAGI_MEMORY_PROXY_TABLE_H

#include <linux/mm.h>

/* Gives the small page's entry, and in @above that of its table, or NULL if there is no table. */
static inline pte_t *nagi_find_entry(struct mm_struct *mm, unsigned long address, pmd_t **above)
{
	pgd_t *pgd = pgd_offset(mm, address);
	p4d_t *p4d;
	pud_t *pud, pud_value;
	pmd_t pmd_value;

	if (pgd_none(READ_ONCE(*pgd)))
		return NULL;
	p4d = p4d_offset(pgd, address);
	if (p4d_none(READ_ONCE(*p4d)))
		return NULL;
	pud = pud_offset(p4d, address);
	pud_value = READ_ONCE(*pud);
	if (!pud_present(pud_value) || pud_leaf(pud_value))
		return NULL;
	*above = pmd_offset(&pud_value, address);
	pmd_value = READ_ONCE(**above);
	if (!pmd_present(pmd_value) || pmd_leaf(pmd_value))
		return NULL;
	return pte_offset_kernel(&pmd_value, address);
}

/* Empty for a large page too. */
static inline pte_t nagi_read_entry(struct mm_struct *mm, unsigned long address)
{
	const pte_t *entry;
	pte_t value;
	pmd_t *above;

	rcu_read_lock();
	entry = nagi_find_entry(mm, address, &above);
	value = entry ? READ_ONCE(*entry) : __pte(0);
	rcu_read_unlock();
	return value;
}

static inline bool nagi_entry_allows(pte_t entry, bool write)
{
	return pte_present(entry) && !pte_protnone(entry) && (!write || pte_write(entry));
}

#endif

// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

int probe(struct vm_area_struct *vma, pte_t **entry, spinlock_t **lock)
{
	return follow_pte(vma, 0, entry, lock);
}

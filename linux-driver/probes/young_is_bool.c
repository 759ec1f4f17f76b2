// SPDX-License-Identifier: GPL-2.0
#include <linux/mmu_notifier.h>

bool probe(struct mmu_notifier *listener, struct mm_struct *mm, unsigned long start,
	   unsigned long end);

struct mmu_notifier_ops operations = { .clear_young = probe };

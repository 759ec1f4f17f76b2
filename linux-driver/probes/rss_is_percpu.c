// SPDX-License-Identifier: GPL-2.0
#include <linux/mm_types.h>

struct percpu_counter *probe(struct mm_struct *mm)
{
	return &mm->rss_stat[0];
}

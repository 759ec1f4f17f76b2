/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Pages with an uncorrected error. Linux marks such a page, and never hands it out again once it is
 * free. But it can do nothing about one that the module holds, so the rest is up to us.
 */
#ifndef NAGI_PARTITION_BAD_MEMORY_H
#define NAGI_PARTITION_BAD_MEMORY_H

#include <linux/types.h>

int nagi_bad_memory_init(void);
void nagi_bad_memory_exit(void);

/* Has Linux mark the page, whoever's it is, and waits until no LWK uses it. Hold no lock. */
void nagi_retire_page(unsigned long pfn);

/* For a page of the module's. True once, after Linux has marked it. Hold nagi_admin_lock. */
bool nagi_has_just_gone_bad(unsigned long pfn);

/* As memcpy() from reserved memory, but a bad page reads as zeros: Linux would die of reading it.
 */
void nagi_copy_reserved(void *to, const void *from, size_t size);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The LWK's pages are as large as Linux's. The module, the LWK and the proxy are built for one size, and have
 * NAGI_PAGE_SHIFT. The commands are built once, and ask Linux if the architecture has several.
 *
 * The architecture also gives:
 *   NAGI_MOST_PAGE_SIZE      Room for a page of any size, so that each shared record has one layout.
 *   NAGI_HUGE_PAGE_SIZE      The largest page that the LWK maps.
 *   NAGI_HUGETLB_SIZES       The sum of the sizes that Linux's hugetlbfs can have,
 *   NAGI_USUAL_HUGETLB_SIZE  and the one that MAP_HUGETLB means by itself.
 */
#ifndef NAGI_ABI_PAGE_H
#define NAGI_ABI_PAGE_H

#include "arch/this/page_sizes.h"

#ifdef NAGI_PAGE_SHIFT
#define NAGI_PAGE_SIZE (1UL << NAGI_PAGE_SHIFT)
#else
#include <unistd.h>
#define NAGI_PAGE_SIZE ((unsigned long)getpagesize())
#endif

#define NAGI_LARGE_PAGE_SIZE (1UL << 21)

#endif

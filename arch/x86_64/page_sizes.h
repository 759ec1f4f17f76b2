/* SPDX-License-Identifier: GPL-2.0 */
/* This architecture's part of ihk/abi/page.h. */
#ifndef NAGI_X86_PAGE_SIZES_H
#define NAGI_X86_PAGE_SIZES_H

#define NAGI_PAGE_SHIFT 12
#define NAGI_MOST_PAGE_SIZE 0x1000
#define NAGI_HUGE_PAGE_SIZE (1UL << 30)
#define NAGI_HUGETLB_SIZES (1UL << 21 | 1UL << 30)
#define NAGI_USUAL_HUGETLB_SIZE (1UL << 21)

#endif

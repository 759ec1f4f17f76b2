/* SPDX-License-Identifier: GPL-2.0 */
/* This architecture's part of ihk/abi/page.h. The build gives the LWK and the proxy their NAGI_PAGE_SHIFT. */
#ifndef NAGI_ARM64_PAGE_SIZES_H
#define NAGI_ARM64_PAGE_SIZES_H

#ifdef __KERNEL__
#include <asm/page-def.h>
#define NAGI_PAGE_SHIFT PAGE_SHIFT
#endif

#if defined(NAGI_PAGE_SHIFT) && NAGI_PAGE_SHIFT != 12 && NAGI_PAGE_SHIFT != 16
#error "Nagi needs a Linux with pages of 4 KiB or 64 KiB"
#endif

#define NAGI_BY_PAGE_SIZE(with_4k, with_64k) (NAGI_PAGE_SIZE == 0x1000 ? (with_4k) : (with_64k))

#define NAGI_MOST_PAGE_SIZE 0x10000
#define NAGI_HUGE_PAGE_SIZE NAGI_BY_PAGE_SIZE(1UL << 30, 1UL << 29)
#define NAGI_HUGETLB_SIZES                                                                                   \
    NAGI_BY_PAGE_SIZE(1UL << 16 | 1UL << 21 | 1UL << 25 | 1UL << 30, 1UL << 21 | 1UL << 29 | 1UL << 34)
#define NAGI_USUAL_HUGETLB_SIZE NAGI_BY_PAGE_SIZE(1UL << 21, 1UL << 29)

#endif

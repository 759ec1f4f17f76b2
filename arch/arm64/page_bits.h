/* SPDX-License-Identifier: GPL-2.0 */
/* The LWK's page table entries, which the driver reads too, and the registers that give them their meaning.
 */
#ifndef NAGI_ARM64_PAGE_BITS_H
#define NAGI_ARM64_PAGE_BITS_H

#include "ihk/abi/page.h"

#define NAGI_PTE_PRESENT (1ULL << 0)
#define NAGI_PTE_NOT_BLOCK (1ULL << 1) /* A table, or a page at the lowest level. */
#define NAGI_PTE_TYPE(index) ((index)*4ULL)
#define NAGI_PTE_USER (1ULL << 6)
#define NAGI_PTE_READ_ONLY (1ULL << 7) /* With NAGI_PTE_WRITABLE: until the first write. */
#define NAGI_PTE_COHERENT (3ULL << 8)  /* Inner shareable. */
#define NAGI_PTE_ACCESSED (1ULL << 10)
#define NAGI_PTE_NOT_GLOBAL (1ULL << 11)
#define NAGI_PTE_ADDRESS ((1ULL << 48) - (1ULL << NAGI_PAGE_SHIFT))
#define NAGI_PTE_FAR (1ULL << 48)  /* Not present. The address is in far memory. */
#define NAGI_PTE_LOST (1ULL << 49) /* Not present. The memory that was here has gone bad. */
#define NAGI_PTE_BRANCH_TARGETS (1ULL << 50)
#define NAGI_PTE_WRITABLE (1ULL << 51) /* The dirty bit modifier, where the CPU has one. */
#define NAGI_PTE_CONTIGUOUS (1ULL << 52)
#define NAGI_PTE_NO_LWK_EXECUTE (1ULL << 53) /* In every page of a program, so it tells one from a table. */
#define NAGI_PTE_NO_USER_EXECUTE (1ULL << 54)

/* These are ours in a table's entry too. */
#define NAGI_PTE_SEEN (1ULL << 55)    /* The driver has read this entry. Only the driver sets it. */
#define NAGI_PTE_SHARED (1ULL << 56)  /* Since a fork. Never together with NAGI_PTE_SEEN. */
#define NAGI_PTE_ZERO (1ULL << 57)    /* With NAGI_PTE_SHARED: the page of zeros, or what repeats it. */
#define NAGI_PTE_GUARDED (1ULL << 58) /* A write must wait for a watcher. */

/* These are ours only in a page's. */
#define NAGI_PTE_MIRROR (1ULL << 59) /* The page is Linux's. */
#define NAGI_PTE_AGED (1ULL << 61)   /* It was accessed before that bit was cleared. */
#define NAGI_PTE_SAVED (1ULL << 62)  /* Its dirty state tells of writes since clear_refs. */
#define NAGI_PTE_DIRTY (1ULL << 63)  /* So is a writable page that is not read-only. */

#define NAGI_PTE_IS_BLOCK(entry) (!((entry)&NAGI_PTE_NOT_BLOCK))

#if NAGI_PAGE_SHIFT == 12
#define NAGI_PAGE_LEVELS 4
#define NAGI_PTE_RUN 0
#define NAGI_PTE_NO_EXECUTE_BELOW (1ULL << 60) /* In the entry for the table of zeros. */
#define NAGI_TCR_GRANULES (0ULL << 14 | 2ULL << 30)
#else
#define NAGI_PAGE_LEVELS 3
#define NAGI_PTE_RUN (1ULL << 60) /* One of the 32 entries of a large page. A mark in any holds for all. */
#define NAGI_PTE_NO_EXECUTE_BELOW 0
#define NAGI_TCR_GRANULES (1ULL << 14 | 3ULL << 30)
#endif

#define NAGI_USER_BITS 48

/* What the LWK maps for itself is ordinary memory, and no program can run it. */
#define NAGI_PTE_FOR_LWK (NAGI_PTE_PRESENT | NAGI_PTE_COHERENT | NAGI_PTE_ACCESSED | NAGI_PTE_NO_USER_EXECUTE)

/* The types of memory, by their places in MAIR_EL1. */
#define NAGI_MEMORY_NORMAL 0
#define NAGI_MEMORY_UNCACHED 1
#define NAGI_MEMORY_DEVICE 2        /* nGnRE */
#define NAGI_MEMORY_STRICT_DEVICE 3 /* nGnRnE, which is all zeros. */
#define NAGI_MAIR                                                                                            \
    (0xffULL << 8 * NAGI_MEMORY_NORMAL | 0x44ULL << 8 * NAGI_MEMORY_UNCACHED |                               \
     0x04ULL << 8 * NAGI_MEMORY_DEVICE)

/*
 * TCR_EL1, but for the size of physical addresses. Each half has 48 bits, and is walked through the caches.
 * TTBR0 holds the address-space id. The top byte of a program's address is ignored, as on Linux.
 */
#define NAGI_TCR_HALF ((64ULL - NAGI_USER_BITS) | 1ULL << 8 | 1ULL << 10 | 3ULL << 12)
#define NAGI_TCR (NAGI_TCR_HALF | NAGI_TCR_HALF << 16 | NAGI_TCR_GRANULES | 1ULL << 37)

#endif

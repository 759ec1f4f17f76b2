/* SPDX-License-Identifier: GPL-2.0 */
/* The LWK's page table entries, which the driver reads too. */
#ifndef NAGI_X86_PAGE_BITS_H
#define NAGI_X86_PAGE_BITS_H

#define NAGI_PTE_PRESENT (1ULL << 0)
#define NAGI_PTE_WRITABLE (1ULL << 1)
#define NAGI_PTE_USER (1ULL << 2)
#define NAGI_PTE_UNCACHED (3ULL << 3)
#define NAGI_PTE_ACCESSED (1ULL << 5)
#define NAGI_PTE_DIRTY (1ULL << 6)
#define NAGI_PTE_LARGE (1ULL << 7)
#define NAGI_PTE_GLOBAL (1ULL << 8)
#define NAGI_PTE_SEEN (1ULL << 9)    /* The driver has read this entry. Only the driver sets it. */
#define NAGI_PTE_MIRROR (1ULL << 10) /* The page is Linux's. */
#define NAGI_PTE_SHARED (1ULL << 11) /* Since a fork. Never together with NAGI_PTE_SEEN. */
#define NAGI_PTE_ADDRESS 0x000ffffffffff000ULL
#define NAGI_PTE_FAR (1ULL << 52)  /* Not present. The address is in far memory. */
#define NAGI_PTE_LOST (1ULL << 53) /* Not present. The memory that was here has gone bad. */
#define NAGI_PTE_ZERO                                                                                        \
    (1ULL << 54) /* With NAGI_PTE_SHARED: the page of zeros, or the table that repeats it. */
#define NAGI_PTE_AGED (1ULL << 55)    /* It was accessed before that bit was cleared. */
#define NAGI_PTE_SAVED (1ULL << 56)   /* The dirty bit tells whether it has been written since clear_refs. */
#define NAGI_PTE_GUARDED (1ULL << 57) /* A write must wait for a watcher. */
#define NAGI_PTE_ACROSS (1ULL << 58)  /* Not writable, for it lies across PCIe. The LWK makes the writes. */
#define NAGI_PTE_KEY_SHIFT 59
#define NAGI_PTE_KEY (15ULL << NAGI_PTE_KEY_SHIFT)
#define NAGI_PTE_NO_EXECUTE (1ULL << 63)

#define NAGI_PTE_IS_BLOCK(entry) ((entry)&NAGI_PTE_LARGE)
#define NAGI_PTE_RUN 0 /* No large page takes several entries. */

#define NAGI_PAGE_LEVELS 4
#define NAGI_USER_BITS 47

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What it takes to run jobs: page tables, registers, cycles. arch/NAME/driver provides it. */
#ifndef NAGI_MACHINE_PROCESSOR_H
#define NAGI_MACHINE_PROCESSOR_H

#include <linux/clocksource.h>
#include <linux/mm.h>

#include "arch/this/driver/controls.h"
#include "ihk/abi/mailbox.h"
#include "ihk/abi/waits.h"

u64 nagi_cycles(void);
u32 nagi_cycles_khz(void);
bool nagi_counts_cycles(const struct clocksource *source);

/*
 * Looks an address up in an LWK page table, and marks the page and the tables above it as seen.
 * Gives a word as in the list of NAGI_SEE_PAGES, and how many more pages the same entry covers.
 * Hold the window's lock.
 */
u64 nagi_see_page(u64 page_table, unsigned long address, unsigned long *following);

/*
 * The caller's, as bits of enum nagi_restriction. Any other settings that a processor has for a
 * thread, nagi_publish_controls() copies to the thread's state.
 */
u32 nagi_restrictions(void);

/* Whether a filter, a tracer or the audit looks at the caller's system calls. */
bool nagi_calls_are_watched(void);

/* Protection keys. The caller gets its thread's rights, but keeps the use of the proxy's own
 * memory. */
void nagi_set_key_rights(u32 rights);
vm_flags_t nagi_flags_for_key(unsigned int key);
unsigned int nagi_key_of(const struct vm_area_struct *vma);

/*
 * An LWK's page table, to count in. A card's takes no marks, so the count may stray into a table
 * that has just been freed. It then stays within these bounds.
 */
struct nagi_table_walk {
	u64 root;
	phys_addr_t aperture; /* Zero unless it is a card's. */
	u64 lowest, span;
	u64 tables_left;
};

/* The bytes that were backed ahead of use, and never touched. Hold the window's lock. */
u64 nagi_count_untouched(struct nagi_table_walk walk);

/* Adds the LWK's memory in the range to the total and to its nodes. Hold the window's lock. */
void nagi_count_resident(struct nagi_table_walk walk, u64 start, u64 end,
			 struct nagi_resident_facts *facts);

/* Fills in the call and the registers, from those of an LWK thread. */
void nagi_note_place(struct nagi_wait_sample *sample, const void *registers);

/* Bits for the LWK's entry of a page in this mapping. */
u64 nagi_cache_mode(const struct vm_area_struct *vma);

/* An entry through which the LWK reaches a small page of far memory. */
u64 nagi_far_entry(u64 address);

#endif

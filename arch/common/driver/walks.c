// SPDX-License-Identifier: GPL-2.0
/* Reads the page table of an LWK's address space, while the LWK changes it. */
#include <linux/io.h>

#include "arch/this/page_bits.h"
#include "ihk/abi/boot.h"
#include "linux-driver/machine/processor.h"

#define TOP_LEVEL (NAGI_PAGE_LEVELS - 1)
#define ENTRIES (PAGE_SIZE / sizeof(u64))
#define RUN_LENGTH (NAGI_CHUNK_ALIGN / PAGE_SIZE)

static u64 reach_at(int level) { return PAGE_SIZE << (ilog2(ENTRIES) * level); }

static u64* slot_in(u64* table, u64 address, int level)
{
    return table + address / reach_at(level) % ENTRIES;
}

static bool is_leaf(u64 entry, int level) { return level == 0 || NAGI_PTE_IS_BLOCK(entry); }

static bool may_show(u64 entry)
{
    return (entry & (NAGI_PTE_PRESENT | NAGI_PTE_SHARED | NAGI_PTE_MIRROR)) == NAGI_PTE_PRESENT;
}

/* The LWK takes an entry out with an exchange, so either it finds the mark or we find the entry
 * gone. */
static u64 mark_seen(u64* slot)
{
    u64 entry = READ_ONCE(*slot);

    while (may_show(entry) && !(entry & NAGI_PTE_SEEN) && !try_cmpxchg(slot, &entry, entry | NAGI_PTE_SEEN))
        ;
    return entry;
}

/* Returns the entry at which the walk ends, and how many pages an entry spans there. */
static u64 walk(u64 table, unsigned long address, unsigned long* pages)
{
    for (int level = TOP_LEVEL;; level--) {
        const u64 entry = mark_seen(slot_in(phys_to_virt(table), address, level));

        if (!may_show(entry) || is_leaf(entry, level)) {
            *pages = entry & NAGI_PTE_RUN ? RUN_LENGTH : PHYS_PFN(reach_at(level));
            return entry;
        }
        table = entry & NAGI_PTE_ADDRESS;
    }
}

u64 nagi_see_page(u64 page_table, unsigned long address, unsigned long* following)
{
    unsigned long pages;
    const u64 entry = walk(page_table, address, &pages);
    const unsigned long place = PHYS_PFN(address) & (pages - 1);

    *following = pages - 1 - place;
    if (!may_show(entry))
        return entry ? NAGI_NOT_READY_TO_SEE : 0;
    return (round_down(entry & NAGI_PTE_ADDRESS, PFN_PHYS(pages)) + PFN_PHYS(place)) | NAGI_MIRROR_PRESENT |
           (entry & NAGI_PTE_WRITABLE ? NAGI_MIRROR_WRITABLE : 0);
}

/* A table that is marked is not freed before the window's lock is. */
static u64 read_on_the_way(const struct nagi_table_walk* walk, u64* slot)
{
    return walk->aperture ? READ_ONCE(*slot) : mark_seen(slot);
}

static u64* enter_table(struct nagi_table_walk* walk, u64 table)
{
    if (table - walk->lowest >= walk->span || !walk->tables_left)
        return NULL;
    walk->tables_left--;
    return phys_to_virt(walk->aperture + table);
}

/* Adds the marks of the rest of a large page that takes a run of entries. */
static u64 with_run(const u64* slot, u64 entry)
{
    const u64* first = PTR_ALIGN_DOWN(slot, RUN_LENGTH * sizeof(*slot));

    for (unsigned int member = 0; (entry & NAGI_PTE_RUN) && member < RUN_LENGTH; member++)
        entry |= READ_ONCE(first[member]);
    return entry;
}

static u64 count_untouched(struct nagi_table_walk* walk, u64 table, int level, unsigned int entries)
{
    const u64 in_use = NAGI_PTE_ACCESSED | NAGI_PTE_AGED | NAGI_PTE_SEEN | NAGI_PTE_MIRROR | NAGI_PTE_SHARED;
    u64* slots = enter_table(walk, table);
    u64 bytes = 0;

    for (u64* slot = slots; slots && slot < slots + entries; slot++) {
        u64 entry = READ_ONCE(*slot);

        if (is_leaf(entry, level)) {
            if ((entry & NAGI_PTE_USER) && !(with_run(slot, entry) & in_use))
                bytes += reach_at(level);
            continue;
        }
        entry = read_on_the_way(walk, slot);
        if (may_show(entry) && !is_leaf(entry, level))
            bytes += count_untouched(walk, entry & NAGI_PTE_ADDRESS, level - 1, ENTRIES);
    }
    cond_resched();
    return bytes;
}

u64 nagi_count_untouched(struct nagi_table_walk walk)
{
    return count_untouched(&walk, walk.root, TOP_LEVEL, BIT_ULL(NAGI_USER_BITS) / reach_at(TOP_LEVEL));
}

static void count_frames(const struct nagi_table_walk* walk, u64 entry, u64 bytes,
                         struct nagi_resident_facts* facts)
{
    const unsigned long pfn = PHYS_PFN(walk->aperture + (entry & NAGI_PTE_ADDRESS));

    if (!entry || (entry & (NAGI_PTE_MIRROR | NAGI_PTE_FAR | NAGI_PTE_LOST | NAGI_PTE_ZERO)) ||
        !pfn_valid(pfn))
        return;
    facts->total += bytes;
    facts->by_node[walk->aperture ? 0 : pfn_to_nid(pfn) % NAGI_MAX_NODES] += bytes;
}

static void count_resident(struct nagi_table_walk* walk, u64 table, int level, u64 start, u64 end,
                           struct nagi_resident_facts* facts)
{
    const u64 span = reach_at(level);
    u64* slots = enter_table(walk, table);

    for (u64 next; slots && start < end; start = next) {
        u64* slot = slot_in(slots, start, level);
        u64 entry = READ_ONCE(*slot);

        next = min(round_down(start, span) + span, end);
        if (!is_leaf(entry, level))
            entry = read_on_the_way(walk, slot);
        if (is_leaf(entry, level))
            count_frames(walk, entry, next - start, facts);
        else if (may_show(entry))
            count_resident(walk, entry & NAGI_PTE_ADDRESS, level - 1, start, next, facts);
    }
    cond_resched();
}

void nagi_count_resident(struct nagi_table_walk walk, u64 start, u64 end, struct nagi_resident_facts* facts)
{
    count_resident(&walk, walk.root, TOP_LEVEL, start, end, facts);
}

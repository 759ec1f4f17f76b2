/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How each kernel tells the other to look at the mailbox of a slot. A stale entry is harmless. Both are laid
 * out so that an entry moves as few cache lines as it can.
 */
#ifndef NAGI_ABI_RING_H
#define NAGI_ABI_RING_H

#include "ihk/abi/base.h"

#define NAGI_RING_ENTRIES 256U

/*
 * A queue for one producer and one consumer. The counts run freely and wrap. An entry tells by its number
 * that it is new, so neither side reads the other's count until the ring seems full.
 *
 * Across PCIe each side has a ring of its `own`, which it reads, and writes to the `other`. Elsewhere the two
 * are one.
 */
struct nagi_ring {
    __u32 produced NAGI_OWN_LINE;
    __u32 known_consumed;
    __u32 consumed NAGI_OWN_LINE;
    struct nagi_ring_entry {
        __u32 number; /* What `produced` became with it. */
        __u32 slot;
    } entries[NAGI_RING_ENTRIES] NAGI_OWN_LINE;
};

static inline bool nagi_ring_push(struct nagi_ring* own, struct nagi_ring* other, __u32 slot)
{
    const __u32 at = own->produced;

    if (at - own->known_consumed >= NAGI_RING_ENTRIES) {
        own->known_consumed = __atomic_load_n(&own->consumed, __ATOMIC_ACQUIRE);
        if (at - own->known_consumed >= NAGI_RING_ENTRIES)
            return false;
    }
    own->produced = at + 1;
    other->entries[at % NAGI_RING_ENTRIES].slot = slot;
    __atomic_store_n(&other->entries[at % NAGI_RING_ENTRIES].number, at + 1, __ATOMIC_RELEASE);
    return true;
}

static inline bool nagi_ring_has_entry(const struct nagi_ring* ring)
{
    const __u32 at = ring->consumed;

    return __atomic_load_n(&ring->entries[at % NAGI_RING_ENTRIES].number, __ATOMIC_ACQUIRE) == at + 1;
}

static inline bool nagi_ring_pop(struct nagi_ring* own, struct nagi_ring* other, __u32* slot)
{
    const __u32 at = own->consumed;

    if (!nagi_ring_has_entry(own))
        return false;
    *slot = own->entries[at % NAGI_RING_ENTRIES].slot;
    __atomic_store_n(&own->consumed, at + 1, __ATOMIC_RELEASE);
    __atomic_store_n(&other->consumed, at + 1, __ATOMIC_RELEASE);
    return true;
}

#define NAGI_BELL_CELLS 16U

/*
 * One cache line, which at most as many cores fill as it has cells, and which has an interrupt to itself. So
 * what Linux looks at for one interrupt does not grow with the cores.
 */
struct nagi_bell {
    __u32 cells[NAGI_BELL_CELLS]; /* A slot plus one, or zero. */
} NAGI_OWN_LINE;

/* Fails if all cells are taken. Each core starts at another, which is then mostly free. */
static inline bool nagi_bell_put(struct nagi_bell* bell, __u32 first_cell, __u32 slot)
{
    for (__u32 step = 0; step < NAGI_BELL_CELLS; step++) {
        __u32 empty = 0;

        if (__atomic_compare_exchange_n(&bell->cells[(first_cell + step) % NAGI_BELL_CELLS], &empty, slot + 1,
                                        false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
            return true;
    }
    return false;
}

/* Empties it, and returns how many slots it had. They are taken together, so the line moves once. */
static inline __u32 nagi_bell_take(struct nagi_bell* bell, __u32 slots[NAGI_BELL_CELLS])
{
    __u32 count = 0;

    for (__u32 cell = 0; cell < NAGI_BELL_CELLS; cell++) {
        if (__atomic_load_n(&bell->cells[cell], __ATOMIC_RELAXED) != 0)
            slots[count++] = __atomic_exchange_n(&bell->cells[cell], 0, __ATOMIC_SEQ_CST) - 1;
    }
    return count;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives a card's memory a struct page, and a place in Linux's direct map. The lower part is for the
 * LWK. Each of its pages has one reference while nothing maps or pins it. The upper part holds the
 * pages of jobs' private mappings, which stay Linux's.
 */
#ifndef NAGI_CARD_MEMORY_H
#define NAGI_CARD_MEMORY_H

#include "linux-driver/card/card.h"

/* Sets `lwk_end` and `memory`. */
int nagi_card_map_memory(struct nagi_card *card);
/* If I/O still pins any page, that part stays mapped for good. */
void nagi_card_unmap_memory(struct nagi_card *card);

static inline bool nagi_lies_on_card(const struct nagi_card *card, phys_addr_t address)
{
	return address - card->aperture < card->end;
}

/* Whether anything holds a page of the LWK's part, in the block that starts at @address. */
bool nagi_card_block_is_held(const struct nagi_card *card, u64 address);
bool nagi_card_is_any_held(const struct nagi_card *card); /* In any block. */

/* The link in such a page is Linux's, so each has another beside it. */
struct list_head *nagi_card_link_of(const struct nagi_card *card, const struct page *page);
struct page *nagi_card_page_of(const struct nagi_card *card, const struct list_head *link);

/*
 * Returns a locked page with one reference, or NULL. It comes back when Linux frees it. The last
 * quarter goes only to those that are @needed.
 */
struct page *nagi_card_take_page(struct nagi_card *card, bool needed);
u64 nagi_card_copied_bytes(const struct nagi_card *card);

#endif

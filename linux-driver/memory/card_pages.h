/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Moves the pages of a private mapping to a card. They stay the proxy's anonymous memory, so fork,
 * ptrace, core files and system calls need know nothing of it, and the mirror lends them as usual.
 */
#ifndef NAGI_MEMORY_CARD_PAGES_H
#define NAGI_MEMORY_CARD_PAGES_H

#include "linux-driver/memory/lending.h"

/* Whether an entry of the proxy's page table leads to the card's memory. */
bool nagi_maps_card(const struct nagi_card *card, pte_t entry);

/*
 * Moves what is mapped in the range, as far as it can. Returns whether the wanted page is on the
 * card now. Hold the lock on the mappings.
 */
bool nagi_move_to_card(struct nagi_card *card, const struct nagi_lending *fault);

/*
 * After a tracer may have written to the caller's code. A card finds new instructions only in a
 * page that it maps anew.
 */
void nagi_revoke_changed_code(struct nagi_card *card, struct nagi_mirror *mirror);

/* A list is read as it is made, so a card's is made on this side. Free it with kvfree(). */
void *nagi_new_card_list(void);

/*
 * Gives the list to the LWK, at its address @to. With @only_near it leaves out Linux's own pages,
 * which a later fault may move. -ENODEV: the card cannot reach the wanted page.
 */
int nagi_send_list(struct nagi_link *link, const struct nagi_lending *fault, bool only_near,
		   u64 to);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The cards that have come, and those that have gone but are still referred to. */
#ifndef NAGI_CARD_REGISTRY_H
#define NAGI_CARD_REGISTRY_H

#include "linux-driver/card/card.h"

/*
 * For a card's driver. @card is the start of what it got from nagi_zalloc(). After success the
 * registry frees that, and the driver has a reference. A card that comes back gets its old index.
 */
int nagi_add_card(struct nagi_card *card);

/* Ends the jobs. On return `ops` is no longer used. The driver then drops its reference. */
void nagi_remove_card(struct nagi_card *card);

/* A reference keeps the struct, and the mapping of the memory. NULL is fine. Safe in any context.
 */
struct nagi_card *nagi_card_get(struct nagi_card *card);
void nagi_card_put(struct nagi_card *card);

/* Whoever puts cards to use. One call at a time. */
struct nagi_card_listener {
	int (*added)(struct nagi_card *card);
	void (*removed)(struct nagi_card *card);
};

/* Before the first card comes, and after the last reference has gone. */
void nagi_open_registry(const struct nagi_card_listener *listener);
void nagi_close_registry(void);

#endif

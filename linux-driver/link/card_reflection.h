/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_LINK_CARD_REFLECTION_H
#define NAGI_LINK_CARD_REFLECTION_H

#include "linux-driver/link/link.h"

/* Zeroed memory of Linux's that a card can write to, at @address. Free it with kfree(). */
void *nagi_new_reflection(const struct nagi_link *link, size_t size, u64 *address);

#endif

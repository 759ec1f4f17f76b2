/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads an address space's layout from the LWK's memory, and interrupts no core. The caller has
 * entered, and keeps one of the space's threads from being dismissed.
 */
#ifndef NAGI_LINK_LAYOUT_H
#define NAGI_LINK_LAYOUT_H

#include "ihk/abi/layout.h"
#include "linux-driver/link/remote.h"

/* Fills in the sizes. */
void nagi_read_sizes(const struct nagi_remote *remote, struct nagi_process_facts *facts);

/* The first that ends above @address. -ENOENT: there is none. -EAGAIN: the tree never holds still.
 */
int nagi_read_region(const struct nagi_remote *remote, u64 address,
		     struct nagi_layout_region *region);

#endif

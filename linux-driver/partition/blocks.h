/* SPDX-License-Identifier: GPL-2.0 */
/* The memory taken from Linux. Callers hold nagi_admin_lock, unless a comment says otherwise. */
#ifndef NAGI_PARTITION_BLOCKS_H
#define NAGI_PARTITION_BLOCKS_H

#include <linux/sizes.h>

#include "linux-driver/base/failure.h"
#include "linux-driver/base/user.h"

#define NAGI_BLOCK_PAGES (NAGI_CHUNK_ALIGN / PAGE_SIZE)
#define NAGI_MIB(blocks) ((blocks) * (unsigned long)(NAGI_CHUNK_ALIGN / SZ_1M))

/*
 * For the one reservation under way, whose blocks have no owner yet. Only the last needs the lock.
 * A block that cannot be added goes back to Linux.
 */
int nagi_check_amount(int node, u64 bytes, struct nagi_refusal *why);
int nagi_add_arriving_block(unsigned long block);
void nagi_free_arriving_blocks(void);
void nagi_pool_arriving_blocks(void);

int nagi_release_memory(const struct nagi_amounts *amounts, struct nagi_refusal *why);
int nagi_move_memory(const struct nagi_amounts *amounts, int from, int to,
		     struct nagi_refusal *why);

/*
 * Moves @instance's memory to the pool. A block that I/O still pins goes to Linux, to be freed
 * after it. So does one with a bad page, which Linux keeps out of use: no LWK ever boots with one.
 */
void nagi_recover_memory(int instance);

bool nagi_any_memory_reserved(void);

/* Needs no lock. */
bool nagi_is_reserved(unsigned long pfn);

/* Steps @pfn to the first reserved page up to @last. */
bool nagi_find_reserved_page(unsigned long *pfn, unsigned long last, int *owner);

/*
 * Memory comes from Linux as zeros, and is wiped only for the next user. These say and set whose
 * data @instance's may hold. They need no lock, for an instance that has booted keeps its memory.
 */
nagi_user_t nagi_user_of_memory(int instance);
void nagi_set_user_of_memory(int instance, nagi_user_t user);

/* Gives the block around the page to Linux. No LWK may be running on it. */
void nagi_give_up_block(unsigned long pfn);

/* Steps @chunk, which starts as zeros, to the owner's next. Returns false after the last. */
bool nagi_next_chunk(int owner, struct nagi_chunk *chunk);
unsigned int nagi_count_chunks(int owner);

#endif

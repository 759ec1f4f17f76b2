/* SPDX-License-Identifier: GPL-2.0 */
/* Who owns each block of a device's reserved memory. Callers hold nagi_admin_lock. */
#ifndef NAGI_PARTITION_BLOCKS_H
#define NAGI_PARTITION_BLOCKS_H

#include <linux/sizes.h>

#include "linux-driver/partition/device.h"

#define NAGI_BLOCK_PAGES (NAGI_CHUNK_ALIGN / PAGE_SIZE)
#define NAGI_MIB(blocks) ((blocks) * (unsigned long)(NAGI_CHUNK_ALIGN / SZ_1M))

/* The owner of what the reservation under way has taken so far. */
#define NAGI_ARRIVING (NAGI_POOL - 1)

/* Steps @block to the first of @owner's that is not below it. */
bool nagi_find_block(struct nagi_device *device, int owner, unsigned long *block);

#define for_each_block(block, device, owner)                                                       \
	for (unsigned long block = 0; nagi_find_block(device, owner, &block); block++)

static inline int nagi_owner_in(const void *entry)
{
	return xa_to_value(entry) + NAGI_ARRIVING;
}

/*
 * For the one reservation under way on the device. Only the last needs the lock. A block that
 * cannot be added is freed.
 */
int nagi_check_amount(const struct nagi_device *device, int node, u64 bytes,
		      struct nagi_refusal *why);
int nagi_add_arriving_block(struct nagi_device *device, unsigned long block);
void nagi_free_arriving_blocks(struct nagi_device *device);
void nagi_pool_arriving_blocks(struct nagi_device *device);

/* No LWK may be running on it. */
void nagi_free_block(struct nagi_device *device, unsigned long block);

int nagi_release_memory(struct nagi_device *device, const struct nagi_amounts *amounts,
			struct nagi_refusal *why);
int nagi_move_memory(struct nagi_device *device, const struct nagi_amounts *amounts, int from,
		     int to, struct nagi_refusal *why);

/*
 * Moves @instance's memory to the pool. A block of the host's that I/O still pins goes to Linux, to
 * be freed after it. So does one with a bad page, which Linux keeps out of use: no LWK ever boots
 * with one.
 */
void nagi_recover_memory(struct nagi_device *device, int instance);

/* On any device. */
bool nagi_any_memory_reserved(void);

enum nagi_blocks_wanted {
	NAGI_ALL_BLOCKS,
	NAGI_BOOTABLE_BLOCKS /* Without those that are still held, so there may be more next time.
			      */
};

/* Steps @chunk, which starts as zeros, to the owner's next. Returns false after the last. */
bool nagi_next_chunk(struct nagi_device *device, int owner, enum nagi_blocks_wanted wanted,
		     struct nagi_chunk *chunk);
unsigned int nagi_count_chunks(struct nagi_device *device, int owner,
			       enum nagi_blocks_wanted wanted);

#endif

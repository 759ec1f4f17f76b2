/* SPDX-License-Identifier: GPL-2.0 */
/* A few ranges that cover all that was added to them, and may cover more. */
#ifndef NAGI_MEMORY_COVER_H
#define NAGI_MEMORY_COVER_H

#include <linux/range.h>
#include <linux/spinlock.h>

struct nagi_cover {
	spinlock_t lock;
	unsigned int count;
	struct range ranges[8];
};

void nagi_cover_init(struct nagi_cover *cover);
void nagi_cover_add(struct nagi_cover *cover, u64 start, u64 size);

#endif

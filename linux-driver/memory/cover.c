// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/memory/cover.h"

#include <linux/minmax.h>
#include <linux/sizes.h>

/* Linux searches a gap of this size sooner than it starts on another range. */
#define NEAR SZ_1M

static struct range joined(struct range one, struct range other)
{
	return (struct range){ min(one.start, other.start), max(one.end, other.end) };
}

void nagi_cover_init(struct nagi_cover *cover)
{
	spin_lock_init(&cover->lock);
}

void nagi_cover_add(struct nagi_cover *cover, u64 start, u64 size)
{
	const struct range added = { start, start + size - 1 };
	struct range *nearest = NULL;
	u64 least_growth = ~0ULL;

	spin_lock(&cover->lock);
	for (struct range *range = cover->ranges; range < cover->ranges + cover->count; range++) {
		const struct range both = joined(*range, added);
		const u64 growth = range_len(&both) - range_len(range);

		if (growth < least_growth) {
			least_growth = growth;
			nearest = range;
		}
	}
	if (least_growth > size + NEAR && cover->count < ARRAY_SIZE(cover->ranges))
		cover->ranges[cover->count++] = added;
	else
		*nearest = joined(*nearest, added);
	spin_unlock(&cover->lock);
}

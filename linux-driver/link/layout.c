// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/link/layout.h"

#include <linux/io.h>

/* No balanced tree of regions is so deep, but a search that meets a rotation may go in a circle. */
#define MOST_STEPS 64
#define MOST_SEARCHES 1000

static const struct nagi_layout *layout_of(const struct nagi_remote *remote)
{
	return nagi_at(remote->link, remote->record->layout_at);
}

void nagi_read_sizes(const struct nagi_remote *remote, struct nagi_process_facts *facts)
{
	const struct nagi_layout_totals totals = layout_of(remote)->totals;
	const struct nagi_space_record *record = remote->record;

	facts->mapped = totals.mapped;
	facts->peak_mapped = totals.peak_mapped;
	facts->locked = totals.locked;
	facts->data = totals.data;
	facts->stack = totals.stack;
	facts->resident = READ_ONCE(record->resident);
	facts->peak_resident = READ_ONCE(record->peak_resident);
	facts->page_tables = READ_ONCE(record->page_tables);
	facts->far = READ_ONCE(*(const u64 *)nagi_at(remote->link, record->far_at));
}

/* Leaves @found zeroed if there is none. Returns whether it came to an end. */
static bool search(const struct nagi_remote *remote, u64 address, struct nagi_layout_region *found)
{
	u64 link = smp_load_acquire(&layout_of(remote)->root);

	memset(found, 0, sizeof(*found));
	for (unsigned int step = 0; link && step < MOST_STEPS; step++) {
		const struct nagi_layout_region *node =
			nagi_at(remote->link, link - NAGI_DIRECT_MAP);
		const u64 end = READ_ONCE(node->end);

		if (end > address)
			*found = (struct nagi_layout_region){ READ_ONCE(node->start), end,
							      .rights = READ_ONCE(node->rights),
							      .flags = READ_ONCE(node->flags),
							      .policy = node->policy };
		link = end > address ? smp_load_acquire(&node->left)
				     : smp_load_acquire(&node->right);
	}
	return !link;
}

/* A search that meets a change can go astray, so two in a row must agree. */
int nagi_read_region(const struct nagi_remote *remote, u64 address,
		     struct nagi_layout_region *region)
{
	struct nagi_layout_region again;

	for (unsigned int tries = 0; tries < MOST_SEARCHES; tries++) {
		if (search(remote, address, region) && search(remote, address, &again) &&
		    !memcmp(region, &again, sizeof(again)) && region->start <= region->end)
			return region->end ? 0 : -ENOENT;
		cpu_relax();
	}
	return -EAGAIN;
}

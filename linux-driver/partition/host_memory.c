// SPDX-License-Identifier: GPL-2.0
/* Each block is split into single pages with one reference each. */
#include "linux-driver/partition/host_memory.h"

#include <linux/mm.h>

#include "linux-driver/partition/blocks.h"
#include "linux-driver/partition/reserve.h"

/* The blocks with this mark may hold data, and all of it is this user's. */
#define USED XA_MARK_0
static nagi_user_t last_user;
static DEFINE_MUTEX(last_user_lock);

static struct page *first_page(unsigned long block)
{
	return pfn_to_page(block * NAGI_BLOCK_PAGES);
}

static int check_node(int node, struct nagi_refusal *why)
{
	if (node < MAX_NUMNODES && node_state(node, N_MEMORY))
		return 0;
	return nagi_refuse(why, -EINVAL, "there is no memory on node %d: the nodes are %*pbl", node,
			   nodemask_pr_args(&node_states[N_MEMORY]));
}

static int reserve(struct nagi_device *host, const struct nagi_amounts *amounts,
		   unsigned int percent, struct nagi_refusal *why)
{
	return nagi_take_memory_from_linux(amounts, percent, why);
}

static int node_of(unsigned long block)
{
	return page_to_nid(first_page(block));
}

static bool is_pinned(const struct nagi_device *host, unsigned long block)
{
	for (unsigned int i = 0; i < NAGI_BLOCK_PAGES; i++) {
		if (page_ref_count(first_page(block) + i) != 1)
			return true;
	}
	return false;
}

static void give_to_linux(unsigned long block)
{
	for (unsigned int i = 0; i < NAGI_BLOCK_PAGES; i++)
		put_page(first_page(block) + i);
}

const struct nagi_memory_ops nagi_host_memory_ops = {
	.check_node = check_node,
	.reserve = reserve,
	.node_of = node_of,
	.is_held = is_pinned,
	.give_to_linux = give_to_linux,
};

bool nagi_is_reserved(unsigned long pfn)
{
	return xa_load(&nagi_host->blocks, pfn / NAGI_BLOCK_PAGES);
}

bool nagi_find_reserved_page(unsigned long *pfn, unsigned long last, int *owner)
{
	unsigned long block;
	void *entry;

	xa_for_each_range(&nagi_host->blocks, block, entry, *pfn / NAGI_BLOCK_PAGES,
			  last / NAGI_BLOCK_PAGES) {
		*owner = nagi_owner_in(entry);
		if (*owner != NAGI_ARRIVING) {
			*pfn = max(*pfn, block * NAGI_BLOCK_PAGES);
			return *pfn <= last;
		}
	}
	return false;
}

nagi_user_t nagi_user_of_memory(int instance)
{
	bool is_used = false;

	for_each_block(block, nagi_host, instance)
		is_used |= xa_get_mark(&nagi_host->blocks, block, USED);
	return is_used ? READ_ONCE(last_user) : NAGI_NO_USER;
}

void nagi_set_user_of_memory(int instance, nagi_user_t user)
{
	struct xarray *blocks = &nagi_host->blocks;

	mutex_lock(&last_user_lock);
	for_each_block(block, nagi_host, instance)
		xa_clear_mark(blocks, block, USED);
	WRITE_ONCE(last_user, xa_marked(blocks, USED) ? nagi_both_users(last_user, user) : user);
	for_each_block(block, nagi_host, instance) {
		if (user != NAGI_NO_USER)
			xa_set_mark(blocks, block, USED);
	}
	mutex_unlock(&last_user_lock);
}

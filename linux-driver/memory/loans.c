// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/memory/loans.h"

#include "linux-driver/base/failure.h"

struct block {
	struct rb_node node;
	unsigned long index;
	DECLARE_BITMAP(lent, NAGI_MIRROR_PAGES);
	DECLARE_BITMAP(resident, NAGI_MIRROR_PAGES);
	DECLARE_BITMAP(kept, NAGI_MIRROR_PAGES);
};

/* The first block in the addresses from @start up to and including @last. */
static struct block *search(struct nagi_loans *loans, unsigned long start, unsigned long last)
{
	struct block *found = NULL;

	lockdep_assert_held(&loans->lock);
	for (struct rb_node *node = loans->blocks.rb_node; node;) {
		struct block *block = rb_entry(node, struct block, node);
		const bool is_below = block->index < start / NAGI_LOAN_BLOCK;

		found = is_below ? found : block;
		node = is_below ? node->rb_right : node->rb_left;
	}
	return found && found->index <= last / NAGI_LOAN_BLOCK ? found : NULL;
}

static struct block *first_block_in(struct nagi_loans *loans, unsigned long start,
				    unsigned long last)
{
	struct block *block;

	spin_lock(&loans->lock);
	block = search(loans, start, last);
	spin_unlock(&loans->lock);
	return block;
}

static struct block *block_at(struct nagi_loans *loans, unsigned long address)
{
	return first_block_in(loans, address, address);
}

static bool is_lower(struct rb_node *one, const struct rb_node *other)
{
	return rb_entry(one, struct block, node)->index <
	       rb_entry(other, struct block, node)->index;
}

static unsigned int bit_at(unsigned long address)
{
	return PHYS_PFN(address) % NAGI_MIRROR_PAGES;
}

void nagi_loans_init(struct nagi_loans *loans)
{
	spin_lock_init(&loans->lock);
	nagi_loans_limit_keeping(loans, NAGI_MOST_KEPT);
}

void nagi_loans_clear(struct nagi_loans *loans)
{
	struct block *block, *next;
	struct rb_root all;

	spin_lock(&loans->lock);
	all = loans->blocks;
	loans->blocks = RB_ROOT;
	spin_unlock(&loans->lock);
	rbtree_postorder_for_each_entry_safe(block, next, &all, node) kvfree(block);
	loans->resident = 0;
	loans->kept = 0;
}

int nagi_loans_prepare(struct nagi_loans *loans, unsigned long address)
{
	struct block *block;
	bool is_first;

	if (block_at(loans, address))
		return 0;
	block = nagi_zalloc_charged(sizeof(*block));
	if (!block)
		return -ENOMEM;
	block->index = address / NAGI_LOAN_BLOCK;
	spin_lock(&loans->lock);
	is_first = !search(loans, address, address);
	if (is_first)
		rb_add(&block->node, &loans->blocks, is_lower);
	spin_unlock(&loans->lock);
	if (!is_first)
		kvfree(block);
	return 0;
}

/* A large mapping must leave room for the code and data that the program has yet to touch. */
static bool has_room(const struct nagi_loans *loans, unsigned long pages_of_mapping)
{
	const unsigned long most = READ_ONCE(loans->most_kept);

	return loans->kept + NAGI_MIRROR_PAGES <=
	       (pages_of_mapping > most / 8 ? most - most / 4 : most);
}

int nagi_loans_add(struct nagi_loans *loans, const struct nagi_mirror_pages *lent, const u64 *pages,
		   unsigned long pages_of_mapping)
{
	struct block *block = block_at(loans, lent->start);
	const bool keeps = has_room(loans, pages_of_mapping);
	const unsigned int first = bit_at(lent->start), end = first + lent->count;

	if (!block)
		return -EBUSY;
	for (unsigned int bit = first; bit < end;) {
		const unsigned int word = BIT_WORD(bit);
		const unsigned int stop = min(end, (word + 1) * BITS_PER_LONG);
		unsigned long added = 0;

		for (unsigned long mask = BIT_MASK(bit); bit < stop; bit++, mask <<= 1)
			added |= *pages++ ? mask : 0;
		block->lent[word] |= added;
		if (!pages_of_mapping)
			continue;
		loans->resident += hweight_long(added & ~block->resident[word]);
		block->resident[word] |= added;
		if (keeps) {
			loans->kept += hweight_long(added & ~block->kept[word]);
			block->kept[word] |= added;
		}
	}
	return 0;
}

static bool remove_from(struct nagi_loans *loans, struct block *block, unsigned int first,
			unsigned int last)
{
	unsigned long removed = 0;

	for (unsigned int word = BIT_WORD(first); word <= BIT_WORD(last); word++) {
		const unsigned long mask =
			(word == BIT_WORD(first) ? BITMAP_FIRST_WORD_MASK(first) : ~0UL) &
			(word == BIT_WORD(last) ? BITMAP_LAST_WORD_MASK(last + 1) : ~0UL);

		removed |= block->lent[word] & mask;
		loans->resident -= hweight_long(block->resident[word] & mask);
		loans->kept -= hweight_long(block->kept[word] & mask);
		block->lent[word] &= ~mask;
		block->resident[word] &= ~mask;
		block->kept[word] &= ~mask;
	}
	return removed;
}

bool nagi_loans_remove(struct nagi_loans *loans, unsigned long start, unsigned long end)
{
	bool any = false;
	struct block *block;

	while (start < end && (block = first_block_in(loans, start, end - 1))) {
		const unsigned long base = block->index * NAGI_LOAN_BLOCK;
		const unsigned long stop = min(end, base + NAGI_LOAN_BLOCK);

		any |= remove_from(loans, block, bit_at(max(start, base)), bit_at(stop - 1));
		start = stop;
		if (!bitmap_empty(block->lent, NAGI_MIRROR_PAGES))
			continue;
		spin_lock(&loans->lock);
		rb_erase(&block->node, &loans->blocks);
		spin_unlock(&loans->lock);
		kvfree(block);
	}
	return any;
}

bool nagi_loans_may_have(struct nagi_loans *loans, unsigned long start, unsigned long end)
{
	return first_block_in(loans, start, end - 1);
}

bool nagi_loans_have(struct nagi_loans *loans, unsigned long address)
{
	const struct block *block = block_at(loans, address);

	return block && test_bit(bit_at(address), block->lent);
}

/* When the limit has fallen, reclaim may take any page until it is met again. */
bool nagi_loans_keep(struct nagi_loans *loans, unsigned long address)
{
	const struct block *block;
	bool is_kept;

	spin_lock(&loans->lock);
	block = search(loans, address, address);
	is_kept = block && test_bit(bit_at(address), block->kept);
	spin_unlock(&loans->lock);
	return is_kept && READ_ONCE(loans->kept) <= READ_ONCE(loans->most_kept);
}

unsigned long nagi_loans_run_below(struct nagi_loans *loans, unsigned long floor,
				   unsigned long address)
{
	const struct block *block = NULL;
	unsigned long at = address;

	spin_lock(&loans->lock);
	while (at > floor) {
		const unsigned int bit = bit_at(at - 1), above = bit % BITS_PER_LONG + 1;
		unsigned long gaps;

		if (!block || bit == NAGI_MIRROR_PAGES - 1)
			block = search(loans, at - 1, at - 1);
		if (!block)
			break;
		gaps = ~block->lent[BIT_WORD(bit)] & BITMAP_LAST_WORD_MASK(above);
		at -= PFN_PHYS(above - fls_long(gaps));
		if (gaps)
			break;
	}
	spin_unlock(&loans->lock);
	return address - max(at, floor);
}

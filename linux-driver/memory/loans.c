// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/memory/loans.h"

#include "linux-driver/base/failure.h"

/* Without the mirror's lock, the array's own keeps a block from being freed. */
struct block {
	DECLARE_BITMAP(lent, NAGI_MIRROR_PAGES);
	DECLARE_BITMAP(kept, NAGI_MIRROR_PAGES);
};

static struct block *block_at(struct nagi_loans *loans, unsigned long address)
{
	return xa_load(&loans->blocks, address / NAGI_LOAN_BLOCK);
}

static unsigned int bit_at(unsigned long address)
{
	return PHYS_PFN(address) % NAGI_MIRROR_PAGES;
}

void nagi_loans_init(struct nagi_loans *loans)
{
	xa_init(&loans->blocks);
	nagi_loans_limit_keeping(loans, NAGI_MOST_KEPT);
}

int nagi_loans_prepare(struct nagi_loans *loans, unsigned long address)
{
	struct block *block;
	int err;

	if (block_at(loans, address))
		return 0;
	block = nagi_zalloc_charged(sizeof(*block));
	if (!block)
		return -ENOMEM;
	err = xa_insert(&loans->blocks, address / NAGI_LOAN_BLOCK, block, GFP_KERNEL_ACCOUNT);
	if (err)
		kvfree(block);
	return err == -EBUSY ? 0 : err;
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
		loans->kept -= hweight_long(block->kept[word] & mask);
		block->lent[word] &= ~mask;
		block->kept[word] &= ~mask;
	}
	return removed;
}

bool nagi_loans_remove(struct nagi_loans *loans, unsigned long start, unsigned long end)
{
	const unsigned long first = start / NAGI_LOAN_BLOCK, last = (end - 1) / NAGI_LOAN_BLOCK;
	bool any = false;
	struct block *block;
	unsigned long index;

	xa_for_each_range(&loans->blocks, index, block, first, last) {
		any |= remove_from(loans, block, index == first ? bit_at(start) : 0,
				   index == last ? bit_at(end - 1) : NAGI_MIRROR_PAGES - 1);
		if (bitmap_empty(block->lent, NAGI_MIRROR_PAGES))
			kvfree(xa_erase(&loans->blocks, index));
	}
	return any;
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

	xa_lock(&loans->blocks);
	block = block_at(loans, address);
	is_kept = block && test_bit(bit_at(address), block->kept);
	xa_unlock(&loans->blocks);
	return is_kept && READ_ONCE(loans->kept) <= READ_ONCE(loans->most_kept);
}

unsigned long nagi_loans_run_below(struct nagi_loans *loans, unsigned long floor,
				   unsigned long address)
{
	const struct block *block = NULL;
	unsigned long at = address;

	xa_lock(&loans->blocks);
	while (at > floor) {
		const unsigned int bit = bit_at(at - 1), above = bit % BITS_PER_LONG + 1;
		unsigned long gaps;

		if (!block || bit == NAGI_MIRROR_PAGES - 1)
			block = block_at(loans, at - 1);
		if (!block)
			break;
		gaps = ~block->lent[BIT_WORD(bit)] & BITMAP_LAST_WORD_MASK(above);
		at -= PFN_PHYS(above - fls_long(gaps));
		if (gaps)
			break;
	}
	xa_unlock(&loans->blocks);
	return address - max(at, floor);
}

#pragma once

#include <array>
#include <bit>
#include <optional>
#include <span>
#include <utility>

#include "base/address.h"
#include "base/list.h"

namespace nagi {

// Which small pages of 2 MiB are free.
struct FreeParts {
    std::array<uint64_t, (pages_per_large_page + 63) / 64> free_map{};
    unsigned free_count = 0;

    bool has_free(size_t page) const { return (free_map[page / 64] >> page % 64 & 1) != 0; }

    // There must be one.
    size_t take_lowest()
    {
        size_t word = 0;
        while (free_map[word] == 0)
            word++;
        const size_t page = word * 64 + std::countr_zero(free_map[word]);
        free_map[word] &= free_map[word] - 1;
        free_count--;
        return page;
    }
};

// The free pages of one block, out of their pool.
struct Stock : FreeParts {
    PhysAddr start{};

    std::optional<PhysAddr> take_small()
    {
        return free_count != 0 ? std::optional(start + take_lowest() * page_size) : std::nullopt;
    }
};

// The state of 2 MiB of memory. It has free parts only while it is broken up.
struct Block : FreeParts {
    bool is_whole = false; // And free.
    bool is_wiped = false; // If it is whole: no program has had it since the last wipe.
    bool is_spared = false;
    Link<Block> link;

    // Calls `zero` with the offset and the size of each free part that may hold data.
    template <class Zero> void wipe(bool even_if_wiped, Zero zero)
    {
        if (is_whole && (!std::exchange(is_wiped, true) || even_if_wiped))
            zero(0, large_page_size);
        for (size_t page = 0; free_count != 0 && page < pages_per_large_page; page++) {
            if (has_free(page))
                zero(page * page_size, page_size);
        }
    }
};

// The free memory of one node. Small pages come from as few blocks as possible, and a block is whole
// again when its last page returns. A large page that is in use may come back as small ones.
class FramePool {
public:
    // The table is indexed by physical address, and is zero wherever the pool will have memory.
    void use_table(Block* table) { table_ = table; }
    size_t free_pages() const { return free_pages_; }

    std::optional<PhysAddr> take_large()
    {
        Block* const block = whole_.empty() ? spared_.first() : whole_.first();
        if (!block)
            return std::nullopt;
        take_whole(*block);
        return address_of(*block);
    }

    // From its next return on, the block is used only when no other is free, since a run may need it.
    void spare(PhysAddr address) { block_of(address).is_spared = true; }

    // Takes so many neighbouring large pages, if all are free. The pool must have memory at each.
    bool take_run(PhysAddr start, size_t count)
    {
        const std::span run(&block_of(start), count);
        if (!std::ranges::all_of(run, &Block::is_whole))
            return false;
        for (Block& block : run)
            take_whole(block);
        return true;
    }

    std::optional<PhysAddr> take_small()
    {
        if (broken_.empty() && !break_block())
            return std::nullopt;
        Block& block = *broken_.first();
        const size_t page = block.take_lowest();
        count_taken_page(block);
        return address_of(block) + page * page_size;
    }

    // All that take_small() would give before it turned to another block. The pages come back one by one.
    Stock take_stock()
    {
        if (broken_.empty() && !break_block())
            return {};
        Block& block = *broken_.pop_front();
        free_pages_ -= block.free_count;
        return {std::exchange(static_cast<FreeParts&>(block), FreeParts{}), address_of(block)};
    }

    // Takes that very page, if it is free.
    bool take_page(PhysAddr address)
    {
        Block& block = block_of(address);
        if (block.is_whole) {
            take_whole(block);
            break_up(block);
        }
        const size_t page = raw(address) / page_size % pages_per_large_page;
        if (!block.has_free(page))
            return false;
        block.free_map[page / 64] &= ~(uint64_t{1} << page % 64);
        block.free_count--;
        count_taken_page(block);
        return true;
    }

    void give_large(PhysAddr address)
    {
        make_whole(block_of(address));
        free_pages_ += pages_per_large_page;
    }

    void give_small(PhysAddr address)
    {
        Block& block = block_of(address);
        const size_t page = raw(address) / page_size % pages_per_large_page;
        block.free_map[page / 64] |= uint64_t{1} << page % 64;
        free_pages_++;
        if (++block.free_count == 1) {
            broken_.push_front(block);
        } else if (block.free_count == pages_per_large_page) {
            broken_.remove(block);
            block.free_count = 0;
            block.free_map = {};
            make_whole(block);
        }
    }

private:
    Block& block_of(PhysAddr address) { return table_[raw(address) / large_page_size]; }
    PhysAddr address_of(const Block& block) const { return PhysAddr{(&block - table_) * large_page_size}; }

    List<Block, &Block::link>& list_for(const Block& whole) { return whole.is_spared ? spared_ : whole_; }

    void make_whole(Block& block)
    {
        block.is_whole = true;
        block.is_wiped = false;
        list_for(block).push_front(block);
    }

    void take_whole(Block& block)
    {
        list_for(block).remove(block);
        block.is_whole = false;
        free_pages_ -= pages_per_large_page;
    }

    bool break_block()
    {
        const auto address = take_large();
        if (address)
            break_up(block_of(*address));
        return address.has_value();
    }

    void break_up(Block& taken)
    {
        free_pages_ += pages_per_large_page;
        taken.free_map.fill(~uint64_t{0} >> (64 - std::min<size_t>(pages_per_large_page, 64)));
        taken.free_count = pages_per_large_page;
        broken_.push_front(taken);
    }

    void count_taken_page(Block& block)
    {
        if (block.free_count == 0)
            broken_.remove(block);
        free_pages_--;
    }

    Block* table_ = nullptr;
    List<Block, &Block::link> whole_, spared_;
    List<Block, &Block::link> broken_;
    size_t free_pages_ = 0;
};

} // namespace nagi

#pragma once

#include <optional>

#include "base/address.h"
#include "base/result.h"

namespace nagi {

// 2 MiB that Linux has lent.
struct FarBlock {
    uint64_t loan;
    uint32_t users; // Small pages, once for each address space that has them.
    uint32_t next_free;
};

// One job's far memory. Small pages are packed into a block in the order in which they leave, since they
// come back in much the same order. A block is free when the last of them has.
template <class Blocks> class BasicFarTier {
public:
    Result<void> add(uint64_t loan)
    {
        TRY(blocks_.make(count_))->loan = loan;
        free(count_++);
        return {};
    }

    // No page may be in use.
    void clear()
    {
        blocks_.clear();
        count_ = room_ = 0;
        first_free_ = none;
    }

    bool is_full() const { return first_free_ == none && room_ == 0; }
    uint64_t loan_at(FarAddr address) const { return blocks_[index_of(address)].loan; }

    Result<FarAddr> take(PageSize size)
    {
        if (size == PageSize::Large)
            return take_block();
        if (room_ == 0) {
            next_small_ = TRY(take_block());
            room_ = pages_per_large_page;
        }
        room_--;
        return std::exchange(next_small_, next_small_ + page_size);
    }

    // A large page may be shared and given back as small ones.
    void share(FarAddr address, PageSize size)
    {
        blocks_[index_of(address)].users += bytes(size) / page_size;
    }
    void give(FarAddr address, PageSize size)
    {
        const uint32_t index = index_of(address);
        uint32_t& users = blocks_[index].users;
        users -= bytes(size) / page_size;
        if (room_ != 0 && index == index_of(next_small_) && users == room_)
            users = room_ = 0;
        if (users == 0)
            free(index);
    }

    // Nothing more is put into that block. Returns where it starts, or nothing if the loan is another job's.
    std::optional<FarAddr> retire(uint64_t loan)
    {
        uint32_t index = 0;
        while (index < count_ && blocks_[index].loan != loan)
            index++;
        if (index == count_)
            return std::nullopt;
        for (uint32_t* link = &first_free_; *link != none; link = &blocks_[*link].next_free) {
            if (*link == index) {
                *link = blocks_[index].next_free;
                break;
            }
        }
        if (room_ != 0 && index == index_of(next_small_))
            blocks_[index].users -= std::exchange(room_, 0);
        blocks_[index].users++; // One that never lets go.
        return FarAddr{index * large_page_size};
    }

private:
    static constexpr uint32_t none = ~uint32_t{0};

    static uint32_t index_of(FarAddr address) { return raw(address) / large_page_size; }
    void free(uint32_t index) { blocks_[index].next_free = std::exchange(first_free_, index); }

    Result<FarAddr> take_block()
    {
        if (first_free_ == none)
            return Errno::NoSpace;
        const uint32_t index = std::exchange(first_free_, blocks_[first_free_].next_free);
        blocks_[index].users = pages_per_large_page;
        return FarAddr{index * large_page_size};
    }

    Blocks blocks_;
    uint32_t count_ = 0;
    uint32_t first_free_ = none;
    FarAddr next_small_{};
    uint32_t room_ = 0; // Small pages from there to the end of the block. They count among its users.
};

} // namespace nagi

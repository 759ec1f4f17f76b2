#include "kernel/frames/frame_pool.h"

#include <set>

#include "test/unit/kernel/seeds.h"

namespace nagi {
namespace {

constexpr size_t block_count = 4;

class FramePoolTest : public Seeded {
protected:
    FramePoolTest()
    {
        pool.use_table(table.data());
        for (size_t block = 0; block < block_count; block++)
            give(PhysAddr{block * large_page_size}, PageSize::Large);
    }

    // The model is the set of free small pages.
    void give(PhysAddr address, PageSize size)
    {
        size == PageSize::Large ? pool.give_large(address) : pool.give_small(address);
        for (size_t offset = 0; offset < bytes(size); offset += page_size)
            free.insert(address + offset);
    }

    size_t whole_blocks() const
    {
        std::array<size_t, block_count> pages{};
        for (const PhysAddr address : free)
            pages[raw(address) / large_page_size]++;
        return std::ranges::count(pages, pages_per_large_page);
    }

    void take(PageSize size)
    {
        const bool possible = size == PageSize::Large ? whole_blocks() > 0 : !free.empty();
        const auto address = size == PageSize::Large ? pool.take_large() : pool.take_small();
        ASSERT_EQ(address.has_value(), possible);
        if (!address)
            return;
        ASSERT_TRUE(is_aligned(*address, bytes(size)));
        for (size_t offset = 0; offset < bytes(size); offset += page_size)
            ASSERT_EQ(free.erase(*address + offset), 1U) << "a page was handed out twice";
        used.emplace_back(*address, size);
    }

    void give_any()
    {
        std::swap(used[below(used.size())], used.back());
        const auto [address, size] = used.back();
        used.pop_back();
        if (size == PageSize::Small || below(2) == 0)
            return give(address, size);
        for (size_t offset = 0; offset < large_page_size; offset += page_size)
            used.emplace_back(address + offset, PageSize::Small);
    }

    std::array<Block, block_count> table{};
    FramePool pool;
    std::set<PhysAddr> free;
    std::vector<std::pair<PhysAddr, PageSize>> used;
};

TEST_P(FramePoolTest, AgreesWithASetOfFreePages)
{
    for (int step = 0; step < 3000 && !HasFatalFailure(); step++) {
        if (!used.empty() && below(2) == 0)
            give_any();
        else
            take(below(60) == 0 ? PageSize::Large : PageSize::Small);
        ASSERT_EQ(pool.free_pages(), free.size());
    }
}

TEST_P(FramePoolTest, IsWholeAgainWhenEveryPageHasReturned)
{
    for (size_t page = 0; page <= block_count * pages_per_large_page; page++)
        take(PageSize::Small);
    EXPECT_EQ(used.size(), block_count * pages_per_large_page);
    while (!used.empty())
        give_any();
    for (size_t block = 0; block < block_count; block++)
        EXPECT_TRUE(pool.take_large());
}

TEST_P(FramePoolTest, BreaksNoBlockWhileABrokenOneHasRoom)
{
    const size_t count = 1 + below(pages_per_large_page);
    for (size_t page = 0; page < count; page++)
        take(PageSize::Small);
    EXPECT_EQ(whole_blocks(), block_count - 1);
}

TEST_P(FramePoolTest, AStockHasTheRestOfOneBlock)
{
    const size_t taken = below(pages_per_large_page);
    for (size_t page = 0; page < taken; page++)
        take(PageSize::Small);
    Stock stock = pool.take_stock();
    EXPECT_EQ(stock.free_count, pages_per_large_page - taken);
    while (const auto address = stock.take_small()) {
        ASSERT_EQ(free.erase(*address), 1U);
        used.emplace_back(*address, PageSize::Small);
    }
    EXPECT_EQ(pool.free_pages(), free.size());
    take(PageSize::Small);
    while (!used.empty())
        give_any();
    for (size_t block = 0; block < block_count; block++)
        EXPECT_TRUE(pool.take_large());
    EXPECT_EQ(pool.take_stock().free_count, 0U);
}

TEST_P(FramePoolTest, GivesARunOnlyIfAllOfItIsFree)
{
    take(PageSize::Small);
    const size_t broken = raw(used.back().first) / large_page_size;
    EXPECT_FALSE(pool.take_run(PhysAddr{0}, block_count));
    EXPECT_EQ(pool.free_pages(), free.size());
    give_any();
    ASSERT_TRUE(pool.take_run(PhysAddr{0}, broken + 1));
    for (size_t block = broken + 1; block < block_count; block++)
        EXPECT_GT(raw(pool.take_large().value_or(PhysAddr{})), broken * large_page_size);
    EXPECT_FALSE(pool.take_small());
}

TEST_P(FramePoolTest, UsesASparedBlockLast)
{
    const PhysAddr spared{below(block_count) * large_page_size};
    ASSERT_TRUE(pool.take_run(spared, 1));
    pool.spare(spared);
    pool.give_large(spared);
    for (size_t block = 1; block < block_count; block++)
        EXPECT_NE(pool.take_large().value_or(spared), spared);
    EXPECT_EQ(pool.take_small(), spared);
}

TEST_P(FramePoolTest, GivesANamedPageOnlyIfItIsFree)
{
    for (int step = 0; step < 300 && !HasFatalFailure(); step++) {
        take(step == 0 ? PageSize::Large : PageSize::Small);
        const PhysAddr named{below(block_count * pages_per_large_page) * page_size};
        ASSERT_EQ(pool.take_page(named), free.erase(named) == 1);
        ASSERT_EQ(pool.free_pages(), free.size());
    }
    while (!free.empty() && !HasFatalFailure())
        take(PageSize::Small);
    EXPECT_FALSE(pool.take_small());
}

TEST_P(FramePoolTest, AWipeReachesEachFreePageThatWasUsedAndNoPageInUse)
{
    std::set<PhysAddr> dirty = free;
    for (int round = 0; round < 6; round++) {
        for (size_t step = below(40); step > 0; step--) {
            take(below(8) == 0 ? PageSize::Large : PageSize::Small);
            for (size_t offset = 0; offset < bytes(used.back().second); offset += page_size)
                dirty.insert(used.back().first + offset);
            if (below(2) == 0)
                give_any();
        }
        for (size_t block = 0; block < block_count; block++) {
            table[block].wipe(false, [&](size_t start, size_t size) {
                for (size_t offset = start; offset < start + size; offset += page_size) {
                    EXPECT_TRUE(free.contains(PhysAddr{block * large_page_size + offset}));
                    dirty.erase(PhysAddr{block * large_page_size + offset});
                }
            });
        }
        EXPECT_TRUE(std::ranges::none_of(dirty, [&](PhysAddr page) { return free.contains(page); }));
    }
}

TEST_P(FramePoolTest, WipesAWholeBlockOnceUnlessToldTo)
{
    size_t wiped = 0;
    for (const bool even_if_wiped : {false, false, true})
        table[0].wipe(even_if_wiped, [&](size_t, size_t size) { wiped += size; });
    EXPECT_EQ(wiped, 2 * large_page_size);
}

RUN_WITH_SEEDS(FramePoolTest);

} // namespace
} // namespace nagi

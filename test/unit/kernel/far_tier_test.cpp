#include "kernel/mm/far/tier.h"

#include <map>

#include "test/unit/kernel/seeds.h"

namespace nagi {
namespace {

constexpr size_t block_count = 4;

struct Blocks : std::map<size_t, FarBlock> {
    Result<FarBlock*> make(size_t index) { return &(*this)[index]; }
};

// The model is a list of the pages in use, once for each user.
class FarTierTest : public Seeded {
protected:
    FarTierTest()
    {
        for (size_t block = 0; block < block_count; block++)
            EXPECT_TRUE(tier.add(block));
    }

    void take(PageSize size)
    {
        auto taken = tier.take(size);
        if (!taken)
            return;
        const FarAddr address = taken.take();
        ASSERT_TRUE(is_aligned(address, bytes(size)) && raw(address) < block_count * large_page_size);
        for (const auto& [other, other_size] : used)
            ASSERT_TRUE(other + bytes(other_size) <= address || address + bytes(size) <= other);
        used.emplace_back(address, size);
    }

    void change_any()
    {
        std::swap(used[below(used.size())], used.back());
        const auto [address, size] = used.back();
        if (below(8) == 0) {
            tier.share(address, size);
            used.emplace_back(address, size);
            return;
        }
        used.pop_back();
        if (size == PageSize::Small || below(4) != 0)
            return tier.give(address, size);
        for (size_t offset = 0; offset < large_page_size; offset += page_size)
            used.emplace_back(address + offset, PageSize::Small);
    }

    BasicFarTier<Blocks> tier;
    std::vector<std::pair<FarAddr, PageSize>> used;
};

TEST_P(FarTierTest, GivesNoPageTwiceAndIsWholeAgainAtTheEnd)
{
    for (int step = 0; step < 2000 && !HasFatalFailure(); step++) {
        if (!used.empty() && below(2) == 0)
            change_any();
        else
            take(below(40) == 0 ? PageSize::Large : PageSize::Small);
    }
    while (!used.empty())
        change_any();
    for (size_t block = 0; block < block_count; block++)
        take(PageSize::Large);
    EXPECT_EQ(used.size(), block_count);
    EXPECT_TRUE(tier.is_full());
}

TEST_P(FarTierTest, PacksSmallPages)
{
    for (size_t page = 0; page <= block_count * pages_per_large_page; page++)
        take(PageSize::Small);
    EXPECT_EQ(used.size(), block_count * pages_per_large_page);
}

TEST_P(FarTierTest, PutsNothingIntoARetiredBlock)
{
    for (size_t pages = below(2 * pages_per_large_page); pages > 0; pages--)
        take(PageSize::Small);
    const size_t retired = below(block_count);
    EXPECT_FALSE(tier.retire(block_count));
    EXPECT_EQ(tier.retire(retired), FarAddr{retired * large_page_size});
    while (!used.empty())
        change_any();
    for (size_t page = 0; page < block_count * pages_per_large_page; page++)
        take(PageSize::Small);
    EXPECT_EQ(used.size(), (block_count - 1) * pages_per_large_page);
    for (const auto& [address, size] : used)
        ASSERT_NE(raw(address) / large_page_size, retired);
}

RUN_WITH_SEEDS(FarTierTest);

} // namespace
} // namespace nagi

#include "arch/x86_64/lwk/page_entry.h"

#include "ihk/abi/job.h"
#include "test/unit/kernel/seeds.h"

namespace nagi::arch {
namespace {

class PageEntryTest : public Seeded {};

// The CPUs with the L1 terminal fault use up to 46 bits of the address, and Linux keeps memory in the lower
// half.
bool points_above_all_memory(Entry entry)
{
    return !entry.allows(Access::Read) && (raw(entry.address()) >> 41 & 31) == 31;
}

TEST_P(PageEntryTest, AnEntryWithoutAFramePointsAtNoMemory)
{
    const FarAddr block{below(NAGI_MAX_FAR_BYTES / large_page_size) * large_page_size};
    const size_t page = below(pages_per_large_page);
    const Entry far = Entry::far(block, PageSize::Large), lost = Entry::lost(PageSize::Large);
    for (const Entry entry : {far, far.part(page), lost, lost.part(page), Entry::lost(PageSize::Small)}) {
        EXPECT_TRUE(points_above_all_memory(entry));
        EXPECT_FALSE(entry.has_own_frame() || entry.is_untouched() || entry.is_table());
    }
    EXPECT_EQ(far.far_address(), block);
    EXPECT_EQ(far.part(page).far_address(), block + page * page_size);
    EXPECT_TRUE(lost.part(page).is_lost());
}

RUN_WITH_SEEDS(PageEntryTest);

} // namespace
} // namespace nagi::arch

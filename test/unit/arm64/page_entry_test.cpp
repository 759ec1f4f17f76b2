// Built once for each granule. What the hardware makes of an entry is written here with the manual's numbers.
#include "arch/arm64/lwk/page_entry.h"

#include <barrier>
#include <thread>

#include "test/unit/kernel/seeds.h"

namespace nagi::arch {
namespace {

using Word = EntryWord<Entry>;

constexpr Rights all_rights{Rights::all};
constexpr PhysAddr block{0x8765'4320'0000};

bool bit(Entry entry, unsigned number) { return entry.bits() >> number & 1; }
bool hardware_writes(Entry entry) { return bit(entry, 0) && !bit(entry, 7); }
bool hardware_runs(Entry entry) { return bit(entry, 0) && !bit(entry, 54); }

// The first write, on a CPU that keeps the dirty state.
Entry written_by_hardware(Entry entry)
{
    return bit(entry, 0) && bit(entry, 51) ? Entry((entry.bits() | 1 << 10) & ~uint64_t{1 << 7}) : entry;
}

class Arm64EntryTest : public Seeded {};

TEST_P(Arm64EntryTest, NoChangeGivesARightOrLosesAWrite)
{
    Rights rights = read_write;
    Entry entry = Entry::page(block, below(2) ? PageSize::Small : PageSize::Large, rights);
    bool is_written = false, is_runnable = false;
    EXPECT_TRUE(entry.is_untouched() && !bit(entry, 10));
    entry = entry.saved();
    for (int step = 0; step < 2000; step++) {
        switch (below(8)) {
        case 0:
            rights = {static_cast<uint32_t>(below(8) | below(2) * Rights::branch_checks)};
            entry = entry.with_rights(rights);
            is_runnable &= rights.executable();
            break;
        case 1:
            is_written |= entry.allows(Access::Write);
            entry = written_by_hardware(entry);
            break;
        case 2: {
            Word word;
            word.store(entry);
            is_written |= note_use(word, Access::Write);
            EXPECT_EQ(hardware_writes(word.load()), entry.allows(Access::Write));
            entry = word.load();
            break;
        }
        case 3:
            entry = entry.saved();
            is_written = false;
            break;
        case 4:
            entry = below(2) ? entry.shared() : entry.guarded();
            break;
        case 5:
            entry = entry.unguarded().owned(rights);
            EXPECT_EQ(entry.allows(Access::Write), rights.writable());
            break;
        case 6:
            entry = entry.aged();
            break;
        default:
            is_runnable = rights.executable();
            entry = is_runnable ? entry.runnable() : entry;
        }
        const bool may_write = rights.writable() && !entry.is_shared() && !entry.is_guarded();
        ASSERT_TRUE(may_write || !hardware_writes(written_by_hardware(entry)));
        ASSERT_TRUE(is_written || !hardware_writes(entry));
        ASSERT_EQ(entry.is_as_saved(), !is_written);
        ASSERT_EQ(hardware_runs(entry), is_runnable);
        ASSERT_EQ(bit(entry, 0), !rights.none());
        ASSERT_EQ(bit(entry, 50), rights.checks_branches());
        ASSERT_TRUE(bit(entry, 6) && bit(entry, 11) && bit(entry, 53)); // For PAN, not global, and PXN.
        ASSERT_TRUE(entry.address() == block && entry.has_own_frame() && !entry.is_table());
    }
}

TEST_P(Arm64EntryTest, APartIsWhatASmallPageWouldBe)
{
    const size_t page = below(pages_per_large_page), offset = page * page_size;
    const auto expect_same = [](Entry one, Entry other) { EXPECT_EQ(one.bits(), other.bits()); };
    expect_same(Entry::page(block, PageSize::Large, all_rights).part(page),
                Entry::page(block + offset, PageSize::Small, all_rights));
    expect_same(Entry::large_mirror(block, all_rights).part(page),
                Entry::mirror(block + offset, all_rights, 0));
    expect_same(Entry::zero(block, PageSize::Large, all_rights).part(page),
                Entry::zero(block, PageSize::Small, all_rights));
    expect_same(Entry::far(FarAddr{large_page_size}, PageSize::Large).part(page),
                Entry::far(FarAddr{large_page_size + offset}, PageSize::Small));
    expect_same(Entry::huge(PhysAddr{huge_page_size}, read_write).large_part(page),
                Entry::page(PhysAddr{huge_page_size + page * large_page_size}, PageSize::Large, read_write));
}

RUN_WITH_SEEDS(Arm64EntryTest);

TEST(Arm64Entry, OnlyLinuxsOrdinaryMemoryRunsAtOnce)
{
    EXPECT_TRUE(hardware_runs(Entry::mirror(block, all_rights, 0)));
    EXPECT_FALSE(hardware_runs(Entry::mirror(block, read_write, 0)));
    EXPECT_FALSE(hardware_runs(Entry::mirror(block, all_rights, NAGI_PTE_TYPE(NAGI_MEMORY_DEVICE))));
    EXPECT_FALSE(hardware_runs(Entry::page(block, PageSize::Small, all_rights)));
}

TEST(Arm64Entry, AnAgedTableFaultsButIsNotEmpty)
{
    const Entry aged = Entry::table(block).aged();
    EXPECT_TRUE(Entry::table(block).is_table() && Entry::table(block).may_be_cached());
    EXPECT_FALSE(bit(aged, 0) || aged.empty() || aged.may_be_cached());
}

#if NAGI_PAGE_SHIFT == 12

TEST(Arm64Entry, ALargePageIsABlock)
{
    EXPECT_EQ(Entry::page(block, PageSize::Large, read_write).bits() & 3, 1);
    const UserAddr address{uint64_t{511} << 39 | uint64_t{3} << 30 | 4 << 21 | 5 << 12};
    EXPECT_EQ(
        (std::array{index_at(3, address), index_at(2, address), index_at(1, address), index_at(0, address)}),
        (std::array<size_t, 4>{511, 3, 4, 5}));
}

TEST(Arm64Entry, TheTableOfZerosRunsOnlyOnceItIsRunnable)
{
    const Entry zeros = Entry::zero(block, PageSize::Large, {Rights::all | Rights::branch_checks});
    EXPECT_EQ(zeros.bits() & 3, 3);
    EXPECT_EQ(zeros.bits() >> 59, 0b00010); // UXNTable alone.
    EXPECT_EQ(zeros.bits() >> 48 & 7, 0);   // Reserved.
    EXPECT_EQ(zeros.runnable().bits() >> 59, 0);
    EXPECT_FALSE(zeros.is_table());
}

#else

class RunTest : public Seeded {
protected:
    Word& word(size_t page) { return reinterpret_cast<Word*>(slots.data())[page]; }

    const Entry large = Entry::page(block, PageSize::Large, read_write);
    alignas(pages_per_large_page * sizeof(Word)) std::array<EntrySlot, pages_per_large_page> slots{};
};

TEST_P(RunTest, TheHardwareFindsContiguousPages)
{
    const UserAddr address{uint64_t{63} << 42 | uint64_t{8191} << 29 | 70 << 16};
    EXPECT_EQ(
        (std::array{index_at(3, address), index_at(2, address), index_at(1, address), index_at(0, address)}),
        (std::array<size_t, 4>{63, 8191, 64, 6}));
    const size_t page = below(slots.size());
    slots[0].store(large);
    EXPECT_TRUE((word(page).load().bits() & 3) == 3 && bit(word(page).load(), 52));
    EXPECT_EQ(word(page).load().address(), block + page * page_size);
    slots[0].exchange(Entry::zero(block, PageSize::Large, read_write));
    EXPECT_TRUE(word(page).load().address() == block && !bit(word(page).load(), 52));
    slots[0].store({});
    EXPECT_TRUE(word(page).load().empty());
}

TEST_P(RunTest, AMarkInAnyEntryHoldsForAll)
{
    slots[0].store(large);
    word(below(slots.size())).update(written_by_hardware);
    EXPECT_FALSE(slots[0].replace(large, {}));
    word(below(slots.size())).update([](Entry entry) { return entry.seen(); });
    const Entry found = slots[0].exchange({});
    EXPECT_TRUE(found.may_be_cached() && found.is_seen() && !found.seems_unwritten());
    EXPECT_EQ(found.address(), block);
}

TEST_P(RunTest, OfALargeAndASmallFillOneWins)
{
    constexpr int rounds = 300;
    const Entry small = Entry::page(PhysAddr{page_size}, PageSize::Small, read_write);
    const size_t page = below(slots.size());
    std::barrier meeting(2);
    bool small_won = false;
    const std::jthread other([&] {
        for (int round = 0; round < rounds; round++) {
            meeting.arrive_and_wait();
            small_won = slots[page].replace({}, small);
            meeting.arrive_and_wait();
        }
    });
    for (int round = 0; round < rounds; round++) {
        meeting.arrive_and_wait();
        const bool large_won = slots[0].replace({}, large);
        meeting.arrive_and_wait();
        EXPECT_NE(large_won, small_won);
        for (size_t each = 0; each < slots.size(); each++)
            EXPECT_EQ(word(each).exchange({}).bits(), large_won      ? large.member(each).bits()
                                                      : each == page ? small.bits()
                                                                     : 0);
    }
}

RUN_WITH_SEEDS(RunTest);

#endif

} // namespace
} // namespace nagi::arch

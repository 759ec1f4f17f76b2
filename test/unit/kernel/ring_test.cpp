#include "ihk/abi/ring.h"

#include <array>
#include <deque>
#include <thread>
#include <vector>

#include "test/unit/kernel/seeds.h"

namespace {

class RingTest : public Seeded {
protected:
    // The indices wrap during each test.
    RingTest()
    {
        ring.produced = ring.known_consumed = ring.consumed = -static_cast<__u32>(below(1000));
        for (__u32 back = 0; back < NAGI_RING_ENTRIES; back++)
            ring.entries[(ring.produced - back - 1) % NAGI_RING_ENTRIES].number = ring.produced - back;
    }

    nagi_ring ring{};
};

TEST_P(RingTest, AgreesWithABoundedQueue)
{
    std::deque<__u32> model;
    bool was_full = false;
    for (__u32 step = 0; step < 20000; step++) {
        const bool is_filling = step / 2000 % 2 == 0;
        if (below(4) < (is_filling ? 3 : 1)) {
            const bool has_room = model.size() < NAGI_RING_ENTRIES;
            ASSERT_EQ(nagi_ring_push(&ring, &ring, step), has_room);
            was_full |= !has_room;
            if (has_room)
                model.push_back(step);
            continue;
        }
        __u32 entry = 0;
        ASSERT_EQ(nagi_ring_pop(&ring, &ring, &entry), !model.empty());
        if (!model.empty()) {
            ASSERT_EQ(entry, model.front());
            model.pop_front();
        }
    }
    EXPECT_TRUE(was_full);
}

TEST_P(RingTest, CarriesEveryEntryInOrderBetweenThreads)
{
    constexpr __u32 count = 10000;
    const std::jthread producer([&] {
        for (__u32 entry = 0; entry < count; entry++) {
            while (!nagi_ring_push(&ring, &ring, entry))
                std::this_thread::yield();
        }
    });
    __u32 in_order = 0;
    for (__u32 expected = 0, entry = 0; expected < count; expected++) {
        while (!nagi_ring_pop(&ring, &ring, &entry))
            std::this_thread::yield();
        in_order += entry == expected;
    }
    EXPECT_EQ(in_order, count);
}

RUN_WITH_SEEDS(RingTest);

TEST(Bell, RefusesASlotOnlyWhenEveryCellIsTaken)
{
    nagi_bell bell{};
    for (__u32 slot = 0; slot < NAGI_BELL_CELLS; slot++)
        EXPECT_TRUE(nagi_bell_put(&bell, 1000, slot));
    EXPECT_FALSE(nagi_bell_put(&bell, 0, 99));
    std::array<__u32, NAGI_BELL_CELLS> slots;
    EXPECT_EQ(nagi_bell_take(&bell, slots.data()), NAGI_BELL_CELLS);
    EXPECT_EQ(nagi_bell_take(&bell, slots.data()), 0);
}

TEST(Bell, CarriesEachSlotOfSeveralCoresOnce)
{
    constexpr __u32 cores = 3, each = 2000;
    nagi_bell bell{};
    std::vector<std::jthread> ringers;
    for (__u32 core = 0; core < cores; core++) {
        ringers.emplace_back([&, core] {
            for (__u32 slot = core * each; slot < (core + 1) * each; slot++) {
                while (!nagi_bell_put(&bell, core, slot))
                    std::this_thread::yield();
            }
        });
    }
    std::vector<int> heard(size_t{cores} * each);
    for (__u32 total = 0; total < heard.size(); std::this_thread::yield()) {
        std::array<__u32, NAGI_BELL_CELLS> slots;
        for (__u32 count = nagi_bell_take(&bell, slots.data()); count > 0; total++)
            heard.at(slots[--count])++;
    }
    EXPECT_EQ(heard, std::vector(heard.size(), 1));
}

} // namespace

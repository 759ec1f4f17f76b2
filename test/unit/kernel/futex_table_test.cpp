#include "kernel/process/futex_table.h"

#include <algorithm>
#include <list>
#include <thread>
#include <vector>

#include "test/unit/kernel/seeds.h"

namespace nagi {

void spin_once() { std::this_thread::yield(); }
void SpinLock::wait_in_line() { take_when_free(); }

namespace {

struct Sleeper {
    void wake() { wakes++; }
    std::atomic<int> wakes = 0;
};

using Table = FutexTable<Sleeper>;

Result<void> always() { return {}; }

struct Party {
    Party(uint64_t word, uint32_t bits) : waiter{sleeper, word, bits}, key(word) {}
    Sleeper sleeper;
    Table::Waiter waiter;
    uint64_t key; // The model's.
    bool waits = true;
};

// The model is a list of the waiters, with flags.
class FutexTableTest : public Seeded {
protected:
    uint64_t any_key() { return 4 * below(12) * (1 + GetParam()); }

    long count_waiting(uint64_t key, uint32_t bits)
    {
        return std::ranges::count_if(parties, [&](Party& party) {
            return party.waits && party.key == key && (party.waiter.bits & bits);
        });
    }

    // Takes over the table's choice of whom to wake and to move, and checks that it was among the right ones.
    std::pair<long, long> changes(uint64_t key, uint32_t bits, uint64_t target)
    {
        long woken = 0, moved = 0;
        for (Party& party : parties) {
            if (!party.waits || (!party.waiter.woken && party.waiter.key == party.key))
                continue;
            EXPECT_TRUE(party.key == key && (party.waiter.bits & bits));
            party.waits = !party.waiter.woken;
            party.key = party.waits ? target : key;
            (party.waits ? moved : woken)++;
        }
        return {woken, moved};
    }

    void wake_some()
    {
        const uint64_t key = any_key();
        const uint32_t bits = 1 + below(3);
        const long most = below(4), expected = std::min(most, count_waiting(key, bits));
        EXPECT_EQ(table.wake(key, most, bits), expected);
        EXPECT_EQ(changes(key, bits, key), std::pair(expected, 0L));
    }

    void requeue_some()
    {
        const uint64_t from = any_key(), to = from + 4 * (1 + below(100));
        const long to_wake = below(2), to_move = below(4), waiting = count_waiting(from, Table::any_bit);
        const long woken = std::min(to_wake, waiting), moved = std::min(to_move, waiting - woken);
        EXPECT_EQ(table.requeue(from, to, to_wake, to_move, always).take(), woken + moved);
        EXPECT_EQ(changes(from, Table::any_bit, to), std::pair(woken, moved));
        EXPECT_EQ(table.has_waiter(to), count_waiting(to, Table::any_bit) > 0);
    }

    void leave_one()
    {
        const auto party = std::next(parties.begin(), below(parties.size()));
        EXPECT_EQ(table.leave(party->waiter), !party->waits);
        EXPECT_EQ(party->sleeper.wakes, party->waits ? 0 : 1);
        parties.erase(party);
    }

    void grow()
    {
        Room& room = rooms.emplace_back();
        const unsigned bits = 5 + rooms.size();
        room.buckets = std::vector<Table::Bucket>(size_t{1} << bits);
        for (size_t index = 0; index < room.buckets.size(); index += Table::buckets_per_page)
            room.directory.push_back(&room.buckets[index]);
        table.grow(room.size = {room.directory.data(), bits});
    }

    struct Room {
        std::vector<Table::Bucket> buckets;
        std::vector<Table::Bucket*> directory;
        Table::Size size;
    };

    Table table;
    std::list<Room> rooms;
    std::list<Party> parties;
};

TEST_P(FutexTableTest, AgreesWithAListOfWaiters)
{
    for (int step = 0; step < 1500 && !HasFailure(); step++) {
        ASSERT_TRUE(table.enqueue(parties.emplace_back(any_key(), 1 + below(3)).waiter, always));
        below(2) == 0 ? wake_some() : requeue_some();
        if (parties.size() > 60)
            leave_one();
        if (step % 300 == 299)
            grow();
    }
}

TEST_P(FutexTableTest, AFailedCheckChangesNothing)
{
    const auto stale = [] { return Result<void>(Errno::Again); };
    Party party(any_key(), Table::any_bit);
    EXPECT_EQ(table.enqueue(party.waiter, stale).error(), Errno::Again);
    EXPECT_FALSE(table.has_waiter(party.key));
    ASSERT_TRUE(table.enqueue(party.waiter, always));
    EXPECT_EQ(table.requeue(party.key, any_key(), 1, 1, stale).error(), Errno::Again);
    EXPECT_FALSE(table.leave(party.waiter));
}

TEST_P(FutexTableTest, EachWakeUpReachesOneWaiterThatIsLeavingMeanwhile)
{
    std::atomic<bool> done = false;
    long sent = 0, received = 0;
    std::thread waker([&] {
        while (!done)
            sent += table.requeue(4, 8, 0, 1, always).take() * table.wake(8, 1);
    });
    for (int round = 0; round < 3000; round++) {
        Party party(4, Table::any_bit);
        EXPECT_TRUE(table.enqueue(party.waiter, always));
        if (round % 500 == 499)
            grow();
        received += table.leave(party.waiter);
    }
    done = true;
    waker.join();
    EXPECT_EQ(sent, received);
}

RUN_WITH_SEEDS(FutexTableTest);

} // namespace
} // namespace nagi

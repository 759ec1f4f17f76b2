#include <algorithm>
#include <iterator>

#include "test/guest/llc/ranks.h"

namespace {

// Rank 0 sends, and rank 1 receives.
struct Single {
    Single(void* buffer, size_t size, uint64_t tag = 0)
    {
        WORKS(me == 0 ? llc_declare_send(llc, 1, tag, buffer, size, &transfer)
                      : llc_declare_receive(llc, 0, tag, buffer, size, &transfer));
        WORKS(llc_pattern_create(llc, &transfer, 1, &pattern));
    }

    void start() const { WORKS(llc_pattern_start(llc, pattern)); }
    int wait() const { return llc_pattern_wait(llc, pattern); }
    int run() const { return start(), wait(); }

    void free() const
    {
        WORKS(llc_pattern_free(llc, pattern));
        WORKS(llc_transfer_free(llc, transfer));
    }

    llc_transfer* transfer = nullptr;
    llc_pattern* pattern = nullptr;
};

} // namespace

CASE(a_pattern_repeats_with_no_call_and_no_further_rendezvous)
{
    with_ranks(3, [] {
        constexpr size_t count = std::size(sizes) - 1;
        char *out[count], *in[count];
        llc_transfer* transfers[2 * count];
        const int before = (me + 2) % 3;
        for (size_t index = 0; index < count; ++index) {
            const size_t size = sizes[index];
            WORKS(llc_declare_send(llc, (me + 1) % 3, index % 2, out[index] = map(size + 8), size,
                                   &transfers[index]));
            WORKS(llc_declare_receive(llc, before, index % 2, in[index] = map(size + 8), size,
                                      &transfers[count + index]));
        }
        llc_pattern* pattern = nullptr;
        WORKS(llc_pattern_create(llc, transfers, 2 * count, &pattern));

        llc_counters first{};
        for (int round = 0; round < rounds(); ++round) {
            for (size_t index = 0; index < count; ++index)
                fill(out[index], (sizes[index] + 7) / 8 * 8, 1000 * round + 100 * me + index);
            WORKS(llc_pattern_start(llc, pattern));
            for (size_t index = 0; index < count; ++index) {
                if (round % 2 == 0)
                    IDLE_UNTIL(llc_transfer_status(transfers[count + index], nullptr) != LLC_PENDING);
                else
                    WORKS(llc_pattern_wait(llc, pattern));
                CHECK(holds(in[index], sizes[index], 1000 * round + 100 * before + index));
            }
            WORKS(llc_pattern_wait(llc, pattern));
            if (round == 0)
                first = counters();
        }
        EQ(counters().rendezvous, first.rendezvous);
        EQ(counters().pinnings, first.pinnings);
    });
}

CASE(no_data_moves_before_the_receiver_starts)
{
    with_ranks(2, [] {
        for (const size_t size : {size_t{8}, 64 * KiB}) {
            char* const buffer = me == 0 ? filled(size, 1) : map(size);
            const Single single(buffer, size);
            if (me == 0) {
                single.start();
                GIVES(llc_pattern_start(llc, single.pattern), EBUSY);
                GIVES(llc_pattern_free(llc, single.pattern), EBUSY);
                GIVES(llc_transfer_free(llc, single.transfer), EBUSY);
                GIVES(llc_transfer_change(llc, single.transfer, buffer, 1, 0), EBUSY);
            }
            WORKS(llc_barrier(llc, nullptr));
            nap();
            CHECK(me == 0 ? llc_pattern_test(llc, single.pattern) == LLC_PENDING : buffer[0] == 0);
            meet();
            WORKS(me == 0 ? single.wait() : single.run());
            HOLDS(buffer, size, 1);
        }
    });
}

CASE(uneven_transfers_load_all_engines_alike)
{
    setenv("LLC_ENGINES", "4", 1);
    with_ranks(2, [] {
        constexpr size_t uneven[] = {900 * KiB, 5 * KiB, 300 * KiB, 17 * KiB, 64 * KiB, 9 * KiB};
        llc_transfer* transfers[6];
        char* buffers[6];
        size_t total = 0;
        for (int index = 0; const size_t size : uneven) {
            transfers[index] = Single(buffers[index] = filled(size, me == 0 ? index : 99), size).transfer;
            total += size;
            ++index;
        }
        llc_pattern* pattern = nullptr;
        WORKS(llc_pattern_create(llc, transfers, 6, &pattern));
        WORKS(llc_pattern_start(llc, pattern));
        for (int index = 0; index < 6; ++index) {
            IDLE_UNTIL(llc_transfer_status(transfers[index], nullptr) == 0);
            HOLDS(buffers[index], uneven[index], index);
        }
        const llc_counters counts = counters();
        EQ(counts.engines, 4);
        for (int engine = 0; engine < 4 && me == 0 && counts.relayed_bytes == 0; ++engine)
            WITHIN(counts.engine_bytes[engine], total * 90 / 400, total * 104 / 400);
    });
}

CASE(a_transfer_follows_its_buffer_and_its_size)
{
    with_ranks(2, [] {
        constexpr size_t size = 64 * KiB;
        char* buffer = map(size);
        const Single single(buffer, size);
        const size_t sent[] = {size, size, 24, size, size, size},
                     room[] = {size, size, size, size / 2, 16, size};
        for (uint32_t round = 0; round < 6; ++round) {
            buffer = round == 1 ? map_at(buffer, size) : round == 2 ? map(size) : buffer;
            fill(buffer, size, me == 0 ? round : 99);
            WORKS(llc_transfer_change(llc, single.transfer, buffer, me == 0 ? sent[round] : room[round],
                                      round));
            GIVES(single.run(), me == 1 && sent[round] > room[round] ? EMSGSIZE : 0);
            llc_status status{};
            llc_transfer_status(single.transfer, &status);
            CHECK(status.peer == 1 - me && status.size == sent[round] && status.mark == round);
            const size_t moved = me == 0 ? size : std::min(sent[round], room[round]);
            HOLDS(buffer, moved, round);
            HOLDS(buffer + moved, size - moved, 99 + moved);
        }
    });
}

// Each side cancels at random, so only the rounds that end well on both sides count.
CASE(a_cancelled_round_is_unseen_by_the_partner)
{
    with_ranks(2, [] {
        srandom(random() + me);
        char* const buffer = map(8 * KiB);
        const Single single(buffer, 8 * KiB);
        for (int delivered = 0; delivered < 10 * rounds();) {
            fill(buffer, 8 * KiB, me == 0 ? delivered : -1);
            single.start();
            if (random() % 2)
                WORKS(llc_transfer_cancel(llc, single.transfer));
            const int result = single.wait();
            CHECK(result == 0 || result == -ECANCELED);
            HOLDS(buffer, 8 * KiB, me == 0 || result == 0 ? delivered : -1);
            delivered += result == 0;
        }
    });
}

CASE(a_freed_transfer_fails_its_partner_and_no_other)
{
    with_ranks(2, [] {
        for (const int freeing : {0, 1})
            for (const bool early : {true, false}) {
                if (early && me != freeing)
                    WORKS(llc_barrier(llc, nullptr));
                const Single first(nullptr, 0), second(nullptr, 0);
                if (me == freeing)
                    first.free();
                if (early && me == freeing)
                    WORKS(llc_barrier(llc, nullptr));
                WORKS(second.run());
                if (me != freeing) {
                    GIVES(first.run(), ECONNRESET);
                    GIVES(first.run(), ECONNRESET);
                    first.free();
                }
                second.free();
            }
    });
}

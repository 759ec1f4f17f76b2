#include "test/guest/llc/ranks.h"

namespace {

llc_status receive(int peer, uint64_t tag, uint64_t ignore, void* to, size_t size, int error = 0)
{
    llc_request* request = nullptr;
    llc_status status{};
    WORKS(llc_receive(llc, peer, tag, ignore, to, size, &request));
    GIVES(llc_wait(llc, request, &status), error);
    EQ(status.result, -error);
    return status;
}

llc_status await_probe(int peer, uint64_t tag, llc_message** claim = nullptr)
{
    llc_status status{};
    IDLE_UNTIL(llc_probe(llc, peer, tag, 0, &status, claim) != 0);
    return status;
}

} // namespace

CASE(messages_of_all_sizes_arrive_whichever_side_is_first)
{
    with_ranks(2, [] {
        for (const size_t size : sizes)
            for (const bool expected : {true, false}) {
                char* const buffer = me == 0 ? filled(size, size) : map(size + 1);
                llc_request* request = nullptr;
                if (me == 1 && expected)
                    WORKS(llc_receive(llc, 0, size, 0, buffer, size + 1, &request));
                meet();
                if (me == 0) {
                    WORKS(llc_send_marked(llc, 1, size, 77, buffer, size, nullptr));
                    continue;
                }
                if (!expected) {
                    EQ(await_probe(0, size).size, size);
                    WORKS(llc_receive(llc, 0, size, 0, buffer, size + 1, &request));
                }
                llc_status status{};
                WORKS(llc_wait(llc, request, &status));
                CHECK(status.peer == 0 && status.tag == size && status.size == size && status.mark == 77);
                CHECK(holds(buffer, size, size) && buffer[size] == 0);
            }
    });
}

CASE(a_message_that_does_not_fit_fills_the_buffer_and_no_more)
{
    with_ranks(2, [] {
        for (const size_t size : {size_t{100}, 300 * KiB})
            for (const size_t room : {size_t{0}, size / 2}) {
                char* const buffer = me == 0 ? filled(size, 5) : map(size);
                if (me == 0) {
                    WORKS(llc_send(llc, 1, 1, buffer, size, nullptr));
                } else {
                    EQ(receive(0, 1, 0, buffer, room, EMSGSIZE).size, size);
                    CHECK(holds(buffer, room, 5) && buffer[room] == 0 && buffer[room + 8] == 0);
                }
            }
    });
}

// More than a ring or a queue pair holds, to a receiver that begins late.
CASE(messages_keep_their_order_whatever_their_size)
{
    with_ranks(3, [] {
        constexpr uint32_t count = 300;
        char* const buffer = map(20 * KiB);
        if (me != 0) {
            llc_request* requests[count];
            for (uint32_t index = 0; index < count; ++index)
                WORKS(llc_send_marked(llc, 0, random() % 4, index, buffer,
                                      random() % 9 ? random() % 900 : 20 * KiB, &requests[index]));
            meet();
            for (llc_request* const request : requests)
                WORKS(llc_wait(llc, request, nullptr));
            return;
        }
        meet();
        uint32_t next[3] = {};
        for (uint32_t index = 0; index < 2 * count; ++index) {
            const llc_status status = receive(LLC_ANY_PEER, 0, 3, buffer, 20 * KiB);
            EQ(status.mark, next[status.peer]++);
        }
    });
}

CASE(the_oldest_receive_that_matches_gets_the_message)
{
    with_ranks(2, [] {
        const struct {
            int peer;
            uint64_t tag, ignore;
            uint32_t gets;
        } receives[] = {
            {0, 9, 0, 4}, {LLC_ANY_PEER, 1, 0, 0}, {0, 1, 0, 1}, {0, 0, 3, 2}, {LLC_ANY_PEER, 0, ~0UL, 3}};
        llc_request* requests[5];
        for (int index = 0; index < 5 && me == 1; ++index) {
            const auto& [peer, tag, ignore, gets] = receives[index];
            WORKS(llc_receive(llc, peer, tag, ignore, nullptr, 0, &requests[index]));
        }
        meet();
        for (uint32_t index = 0; index < 5; ++index) {
            llc_status status{};
            if (me == 0) {
                WORKS(llc_send_marked(llc, 1, index < 4 ? 1 : 9, index, nullptr, 0, nullptr));
            } else {
                WORKS(llc_wait(llc, requests[index], &status));
                EQ(status.mark, receives[index].gets);
            }
        }
    });
}

CASE(a_claimed_message_is_hidden_from_other_receives)
{
    with_ranks(2, [] {
        char* const buffer = me == 0 ? filled(MiB, 1) : map(MiB);
        llc_request* first = nullptr;
        if (me == 0) {
            WORKS(llc_send(llc, 1, 3, buffer, MiB, &first));
            WORKS(llc_send_confirmed(llc, 1, 3, 0, buffer, 8, nullptr));
            WORKS(llc_wait(llc, first, nullptr));
            return;
        }
        llc_message* claim = nullptr;
        EQ(await_probe(LLC_ANY_PEER, 3, &claim).size, MiB);
        EQ(receive(0, 3, 0, buffer, MiB).size, 8);
        WORKS(llc_receive_claimed(llc, claim, buffer, MiB, nullptr));
        CHECK(holds(buffer, MiB, 1));
    });
}

CASE(requests_can_be_cancelled_and_polled_for)
{
    with_ranks(1, [] {
        long words[2] = {}, sent = 42;
        llc_request *cancelled = nullptr, *matched = nullptr, *send = nullptr;
        WORKS(llc_receive(llc, 0, 1, 0, &words[0], 8, &cancelled));
        WORKS(llc_receive(llc, 0, 1, 0, &words[1], 8, &matched));
        EQ(llc_test(llc, matched, nullptr), LLC_PENDING);
        WORKS(llc_enqueue(llc, matched, &words[1]));
        WORKS(llc_enqueue(llc, cancelled, &words[0]));
        GIVES(llc_wait(llc, cancelled, nullptr), EINVAL);
        WORKS(llc_cancel(llc, cancelled));
        WORKS(llc_send(llc, 0, 1, &sent, 8, &send));
        IDLE_UNTIL(llc_done(matched));
        GIVES(llc_cancel(llc, matched), EBUSY);
        WORKS(llc_enqueue(llc, send, &sent));

        llc_status ended[4];
        EQ(llc_poll(llc, ended, 4), 3);
        CHECK(ended[0].cookie == &words[0] && ended[0].result == -ECANCELED && words[0] == 0);
        CHECK(ended[1].cookie == &words[1] && ended[1].result == 0 && words[1] == 42);
        CHECK(ended[2].cookie == &sent && ended[2].result == 0);
    });
}

CASE(a_large_message_arrives_with_no_call_on_either_side)
{
    with_ranks(2, [] {
        char* const buffer = me == 0 ? filled(MiB, 9) : map(MiB);
        llc_request* request = nullptr;
        WORKS(me == 0 ? llc_send(llc, 1, 0, buffer, MiB, &request)
                      : llc_receive(llc, 0, 0, 0, buffer, MiB, &request));
        IDLE_UNTIL(llc_done(request));
        CHECK(holds(buffer, MiB, 9));
    });
}

// An adapter would go on using the old pages.
CASE(buffers_may_be_replaced_at_the_same_address)
{
    with_ranks(2, [] {
        constexpr size_t size = 64 * KiB;
        char* const buffer = map(size);
        for (int round = 0; round < 6; ++round) {
            if (round % 3 == 0)
                map_at(buffer, size);
            else if (round % 3 == 1)
                OK(madvise(buffer, size, MADV_DONTNEED));
            fill(buffer, size, me == 0 ? round : -1);
            WORKS(me == 0 ? llc_send(llc, 1, 0, buffer, size, nullptr)
                          : llc_receive(llc, 0, 0, 0, buffer, size, nullptr));
            HOLDS(buffer, size, round);
        }
        if (uses_network())
            EQ(counters().pinnings, host_buffer().bytes == 0 ? 4 : 0);
    });
}

CASE(a_send_survives_the_unmapping_of_what_was_pinned_with_it)
{
    with_ranks(2, [] {
        constexpr size_t size = 32 * KiB;
        char* const buffer = me == 0 ? filled(4 * size, 3) : map(4 * size);
        llc_request* request = nullptr;
        WORKS(me == 0 ? llc_send(llc, 1, 0, buffer, 4 * size, nullptr)
                      : llc_receive(llc, 0, 0, 0, buffer, 4 * size, nullptr));
        if (me == 0) {
            WORKS(llc_send(llc, 1, 0, buffer + 8, size, &request));
            OK(munmap(buffer + 3 * size, size));
        }
        WORKS(llc_barrier(llc, nullptr));
        WORKS(me == 0 ? llc_wait(llc, request, nullptr) : llc_receive(llc, 0, 0, 0, buffer, size, nullptr));
        HOLDS(buffer, size, me == 0 ? 3 : 11);
    });
}

CASE(a_send_from_part_of_a_mapping_leaves_it_whole_for_mremap)
{
    with_ranks(2, [] {
        char* const whole = filled(MiB, 0);
        publish(me, whole + page, page);
        WORKS(me == 0 ? llc_send(llc, 1, 0, whole + 64 * KiB, 64 * KiB, nullptr)
                      : llc_receive(llc, 0, 0, 0, whole + 64 * KiB, 64 * KiB, nullptr));
        HOLDS(OK(mremap(whole, MiB, 64 * MiB, MREMAP_MAYMOVE)), MiB, 0);
    });
}

// All ranks draw the same operations, start their part of them, and only then wait.
CASE(a_random_mix_of_operations_all_comes_right)
{
    with_ranks(3, [] {
        enum { Message, Put, Get, Broadcast, Kinds };
        constexpr size_t count = 40, room = 160 * KiB;
        char* const memory = map(count * room);
        const llc_key keys[3] = {publish(0, memory, count * room), publish(1, memory, count * room),
                                 publish(2, memory, count * room)};
        for (int round = 0; round < rounds(); ++round) {
            struct {
                long kind = random() % Kinds, from = random() % 3, to = (from + 1 + random() % 2) % 3;
                size_t size = random() % (room >> random() % 12) / 8 * 8;
                llc_request* request = nullptr;
            } steps[count];
            const auto seed = [&](size_t index, long rank) { return (round * count + index) * 3 + rank; };
            for (size_t index = 0; index < count; ++index)
                fill(memory + index * room, steps[index].size, seed(index, me));
            meet();
            for (size_t at = 0; auto& [kind, from, to, size, request] : steps) {
                if (kind == Broadcast)
                    WORKS(llc_broadcast(llc, from, memory + at, size, &request));
                else if (kind == Message && me == from)
                    WORKS(llc_send(llc, to, at % 3, memory + at, size, &request));
                else if (kind == Message && me == to)
                    WORKS(llc_receive(llc, from, at % 3, 0, memory + at, room, &request));
                else if (kind == Put && me == from)
                    WORKS(llc_put(llc, to, &keys[to], at, memory + at, size, &request));
                else if (kind == Get && me == to)
                    WORKS(llc_get(llc, from, &keys[from], at, memory + at, size, &request));
                at += room;
            }
            for (const auto& step : steps)
                WORKS(llc_wait(llc, step.request, nullptr));
            meet();
            for (size_t index = 0; const auto& [kind, from, to, size, request] : steps) {
                HOLDS(memory + index * room, size, seed(index, kind == Broadcast || me == to ? from : me));
                ++index;
            }
        }
    });
}

CASE(threads_share_a_context)
{
    with_ranks(2, [] {
        in_threads(3, [](int thread) {
            char *const out = map(8 * KiB), *const in = map(8 * KiB);
            for (int round = 0; round < 4 * rounds(); ++round) {
                const size_t size = round % 2 ? 8 * KiB : 64;
                llc_request* send = nullptr;
                fill(out, size, 1000 * thread + round);
                WORKS(llc_send(llc, 1 - me, thread, out, size, &send));
                receive(1 - me, thread, 0, in, size);
                WORKS(llc_wait(llc, send, nullptr));
                HOLDS(in, size, 1000 * thread + round);
            }
        });
    });
}

// LLC, as a program sees it. The environment picks the transport.
#include <malloc.h>

#include "test/guest/llc/ranks.h"

CASE(idle_peers_take_under_100_bytes_and_no_connection)
{
    with_ranks(1, [] {
        llc_address address{};
        WORKS(llc_own_address(llc, &address));
        const auto heap = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
        const size_t before = heap();
        for (int count = 1; count <= 20'000; ++count) {
            ++address.words[0];
            EQ(llc_add_peer(llc, &address), count);
            if (count >= 1000 && count % 100 == 0)
                WITHIN(heap() - before, 0, 99 * count);
        }
        EQ(llc_add_peer(llc, &address), 20'000);
        EQ(llc_size(llc), 20'001);
        EQ(llc_rank(llc), 0);
        EQ(counters().peers_in_use, 0);
    });
}

CASE(a_stranger_gets_its_number_when_it_is_added)
{
    with_ranks(1, [] {
        llc_context* other = nullptr;
        llc_address own{}, others{};
        llc_status status{};
        WORKS(llc_open(&other));
        WORKS(llc_own_address(llc, &own));
        WORKS(llc_own_address(other, &others));
        GIVES(llc_rank(other), ENOENT);
        GIVES(llc_barrier(other, nullptr), ENOENT);
        EQ(llc_add_peer(other, &own), 0);
        WORKS(llc_send_confirmed(other, 0, 5, 0, nullptr, 0, nullptr));
        EQ(llc_probe(llc, LLC_ANY_PEER, 5, 0, &status, nullptr), 1);
        EQ(status.peer, LLC_ANY_PEER);
        EQ(llc_add_peer(llc, &others), 1);
        WORKS(llc_receive(llc, 1, 5, 0, nullptr, 0, nullptr));
        WORKS(llc_close(other));
    });
}

CASE(a_closed_context_leaves_no_thread_file_or_mapping)
{
    const auto use = [] {
        with_ranks(1, [] {
            static char buffer[64 * KiB];
            llc_request* request = nullptr;
            WORKS(llc_send(llc, 0, 0, buffer, 32 * KiB, &request));
            WORKS(llc_receive(llc, 0, 0, 0, buffer + 32 * KiB, 32 * KiB, nullptr));
        });
        return OK(dup(0));
    };
    const int first = use();
    const long threads = number_in("/proc/self/status", "Threads:");
    close(first);
    EQ(use(), first);
    AWAIT(number_in("/proc/self/status", "Threads:") <= threads);
    CHECK(!strstr(read_file("/proc/self/maps"), "memfd:llc"));
}

CASE(bad_arguments_are_named)
{
    GIVES(llc_open(nullptr), EINVAL);
    GIVES(llc_send(nullptr, 0, 0, nullptr, 0, nullptr), EINVAL);
    SAME_TEXT(llc_error(), "`llc` is null");
    with_ranks(1, [] {
        GIVES(llc_send(llc, 1, 0, nullptr, 0, nullptr), EINVAL);
        SAME_TEXT(llc_error(), "there is no peer 1: this context has 1");
        GIVES(llc_send(llc, LLC_ANY_PEER, 0, nullptr, 0, nullptr), EINVAL);
        GIVES(llc_receive(llc, 0, 0, 0, nullptr, 1, nullptr), EINVAL);
        GIVES(llc_broadcast(llc, 1, nullptr, 0, nullptr), EINVAL);
        GIVES(llc_allreduce(llc, &me, &me, 1, static_cast<llc_type>(6), LLC_SUM, nullptr), EINVAL);
        GIVES(llc_allreduce(llc, &me, &me, SIZE_MAX / 2, LLC_INT32, LLC_SUM, nullptr), EINVAL);
        const llc_address empty{};
        GIVES(llc_add_peer(llc, &empty), EINVAL);
        llc_transfer* twice[2];
        llc_pattern* pattern = nullptr;
        WORKS(llc_declare_send(llc, 0, 0, nullptr, 0, &twice[0]));
        twice[1] = twice[0];
        GIVES(llc_pattern_create(llc, twice, 2, &pattern), EINVAL);
    });
}

CASE(settings_are_read_as_people_type_them)
{
    const auto open_with = [](const char* name, const char* value) {
        setenv(name, value, 1);
        const int result = llc_open(&llc);
        unsetenv(name);
        if (result == 0)
            WORKS(llc_close(llc));
        return result;
    };
    WORKS(open_with("LLC_COPY", " CMA "));
    WORKS(open_with("LLC_ENGINES", ""));
    WORKS(open_with("LLC_NAP", "2 ms"));
    WORKS(open_with("LLC_NAP", "0"));
    WORKS(open_with("LLC_TIMEOUT", "00:02:00"));
    WORKS(open_with("LLC_HOST_BUFFER", "Never"));
    WORKS(open_with("LLC_HOST_BUFFER", "1.5 MiB"));
    GIVES(open_with("LLC_HOST_BUFFER", "on"), EINVAL);
    CONTAINS(llc_error(), "LLC_HOST_BUFFER must be auto, always, never or a size: bad size 'on'");
    GIVES(open_with("LLC_COPY", "fast"), EINVAL);
    SAME_TEXT(llc_error(), "LLC_COPY is 'fast', and must be one of: xpmem, cma, messages");
    GIVES(open_with("LLC_ENGINES", "17"), EINVAL);
    SAME_TEXT(llc_error(), "LLC_ENGINES is '17', and must be a number from 1 to 16");
    GIVES(open_with("LLC_NAP", "1,5"), EINVAL);
    GIVES(open_with("LLC_NAP", "1h"), EINVAL);
    GIVES(open_with("LLC_TIMEOUT", "0"), EINVAL);
    GIVES(open_with("LLC_DEVICES", "none0"), ENODEV);
}

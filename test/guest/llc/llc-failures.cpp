#include "test/guest/llc/ranks.h"

namespace {

void check_all_fails_when(void (*end)())
{
    with_ranks(2, [=] {
        char* const buffer = map(MiB);
        const llc_key key = publish(1, buffer, MiB);
        WORKS(llc_put(llc, 1, &key, 0, buffer, me == 0 ? MiB : 0, nullptr));
        if (me == 1) {
            llc_request* offer = nullptr;
            WORKS(llc_send(llc, 0, 2, buffer, MiB, &offer));
            WORKS(llc_send_confirmed(llc, 0, 1, 0, "last words", 11, nullptr));
            meet();
            end();
        }
        llc_request* requests[4];
        llc_transfer* transfers[2];
        llc_pattern* pattern = nullptr;
        WORKS(llc_receive(llc, 1, 9, 0, nullptr, 0, &requests[0]));
        WORKS(llc_receive(llc, LLC_ANY_PEER, 9, 0, nullptr, 0, &requests[1]));
        WORKS(llc_send(llc, 1, 9, buffer, MiB, &requests[2]));
        WORKS(llc_barrier(llc, &requests[3]));
        WORKS(llc_declare_send(llc, 1, 0, buffer, MiB, &transfers[0]));
        WORKS(llc_declare_receive(llc, 1, 0, buffer, MiB, &transfers[1]));
        WORKS(llc_pattern_create(llc, transfers, 2, &pattern));
        WORKS(llc_pattern_start(llc, pattern));
        meet();

        for (llc_request* const request : requests) {
            llc_status status{};
            GIVES(llc_wait(llc, request, &status), EPIPE);
            EQ(status.peer, 1);
            CONTAINS(llc_error(), "peer 1 is lost");
        }
        GIVES(llc_pattern_wait(llc, pattern), EPIPE);
        WORKS(llc_pattern_start(llc, pattern));
        GIVES(llc_pattern_wait(llc, pattern), EPIPE);
        WORKS(llc_receive(llc, 1, 1, 0, buffer, MiB, nullptr));
        SAME_TEXT(buffer, "last words");
        GIVES(llc_receive(llc, 1, 2, 0, buffer, MiB, nullptr), EPIPE);
        GIVES(llc_receive(llc, 1, 3, 0, buffer, MiB, nullptr), EPIPE);
        GIVES(llc_probe(llc, 1, 3, 0, nullptr, nullptr), EPIPE);
        GIVES(llc_send(llc, 1, 0, buffer, 8, nullptr), EPIPE);
        GIVES(llc_put(llc, 1, &key, 0, buffer, 8, nullptr), EPIPE);
        GIVES(llc_atomic(llc, 1, &key, 0, LLC_ADD, 1, 0, nullptr, nullptr), EPIPE);
    });
}

} // namespace

CASE(all_that_waits_for_a_killed_peer_fails) { check_all_fails_when(die); }

ROLE(idle) { idle(); }

CASE(a_peer_that_calls_exec_has_gone)
{
    check_all_fails_when([] {
        write_off();
        exec_role("idle");
    });
}

CASE(a_peer_may_die_in_the_middle_of_a_put)
{
    with_ranks(2, [] {
        char* const memory = me == 0 ? filled(256 * KiB, 1) : map(256 * KiB);
        const llc_key key = publish(1, memory, 256 * KiB);
        if (me == 1) {
            IDLE_UNTIL(*static_cast<volatile char*>(memory) != 0);
            die();
        }
        int result = 0;
        while (result == 0)
            result = llc_put(llc, 1, &key, 0, memory, 256 * KiB, nullptr);
        // An adapter may lose the region before the connection.
        CHECK(result == -EPIPE || (result == -EACCES && uses_network()));
    });
}

CASE(a_region_can_end_after_its_user_has_died)
{
    with_ranks(2, [] {
        char* const memory = me == 1 ? filled(MiB, 1) : map(MiB);
        llc_region* region = nullptr;
        const llc_key key = publish(0, memory, MiB, 0, &region);
        if (me == 1) {
            WORKS(llc_put(llc, 0, &key, 0, memory, MiB, nullptr));
            leave_running([] {
                nap();
                die();
            });
            for (;;)
                WORKS(llc_put(llc, 0, &key, 0, memory, MiB, nullptr));
        }
        meet();
        WORKS(llc_deregister(llc, region));
    });
}

CASE(a_stopped_peer_holds_up_no_unmap)
{
    auto& victim = *shared<std::atomic<pid_t>>();
    with_ranks(2, [&] {
        char* const memory = me == 1 ? filled(MiB, 1) : map(2 * MiB);
        const llc_key key = publish(0, memory, MiB);
        if (me == 1) {
            for (victim = getpid(); victim != 0;)
                WORKS(llc_put(llc, 0, &key, 0, memory, 256 * KiB, nullptr));
            return;
        }
        for (int round = 0; round < rounds(); ++round) {
            memory[0] = 0;
            IDLE_UNTIL(*static_cast<volatile char*>(memory) != 0);
            OK(kill(victim, SIGSTOP));
            OK(waitpid(victim, nullptr, WUNTRACED));
            OK(madvise(memory + MiB, page, MADV_DONTNEED));
            OK(kill(victim, SIGCONT));
        }
        victim = 0;
    });
}

CASE(a_peer_that_has_gone_leaves_nothing_mapped)
{
    with_ranks(2, [] {
        const auto lobbies = [] {
            int count = 0;
            for (const char* rest = read_file("/proc/self/maps"); (rest = strstr(rest, "memfd:llc")); ++rest)
                ++count;
            return count;
        };
        WORKS(llc_barrier(llc, nullptr));
        if (me == 1) {
            WORKS(llc_close(std::exchange(llc, nullptr)));
            return;
        }
        AWAIT(counters().peers_in_use == 0 && lobbies() == 1);
    });
}

CASE(a_collective_fails_on_ranks_that_never_meet_the_dead_one)
{
    with_ranks(4, [] {
        WORKS(llc_barrier(llc, nullptr));
        meet();
        if (me == 3)
            die();
        long number = 1;
        GIVES(llc_allreduce(llc, &number, &number, 1, LLC_INT64, LLC_SUM, nullptr), EPIPE);
    });
}

CASE(a_peer_that_died_before_any_contact_is_found_out)
{
    with_ranks(2, [] {
        if (me == 1)
            die();
        GIVES(llc_receive(llc, 1, 0, 0, nullptr, 0, nullptr), EPIPE);
    });
}

CASE(a_peer_that_cannot_answer_holds_nobody_up)
{
    unsetenv("LLC_NETWORK");
    with_ranks(2, [] {
        rlimit files{};
        OK(getrlimit(RLIMIT_NOFILE, &files));
        if (me == 1)
            set_limit(RLIMIT_NOFILE, 0);
        meet();
        if (me == 0)
            GIVES(llc_send(llc, 1, 0, map(MiB), MiB, nullptr), EPIPE);
        meet();
        set_limit(RLIMIT_NOFILE, files.rlim_cur);
        if (me == 1) {
            GIVES(llc_send(llc, 0, 0, nullptr, 0, nullptr), EHOSTUNREACH);
            CONTAINS(llc_error(), "Too many open files");
        }
    });
}

CASE(a_peer_that_closes_is_heard_to_the_end_and_fails_no_wildcard)
{
    with_ranks(2, [] {
        constexpr int count = 100;
        char* const buffer = map(page);
        llc_request* request = nullptr;
        if (me == 1) {
            for (int tag = 0; tag < count; ++tag)
                WORKS(llc_send(llc, 0, tag, buffer, page, &request));
            WORKS(llc_receive(llc, 0, 0, 0, nullptr, 0, &request));
            WORKS(llc_send(llc, 0, count + 1, map(MiB), MiB, &request));
            WORKS(llc_close(std::exchange(llc, nullptr)));
            return;
        }
        WORKS(llc_receive(llc, LLC_ANY_PEER, count, 0, nullptr, 0, &request));
        IDLE_UNTIL(llc_probe(llc, LLC_ANY_PEER, 0, 0, nullptr, nullptr) == 1);
        GIVES(llc_receive(llc, 1, count, 0, nullptr, 0, nullptr), EPIPE);
        for (int tag = 0; tag < count; ++tag)
            WORKS(llc_receive(llc, 1, tag, 0, buffer, page, nullptr));
        EQ(llc_test(llc, request, nullptr), LLC_PENDING);
    });
}

// usage: cases plain|patterns [CASE...]
//
// Named cases for two ranks, which print TAP. Each must pass on plain MPI too. With `patterns`, a case first
// runs rounds until they go through a pattern, and fails if they never do.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <numeric>
#include <string_view>
#include <thread>
#include <vector>

#include "test/prdma/harness.h"

namespace {

using harness::rank;

constexpr int tag = 7, other_tag = 8, small = 4, large = 100000;

bool wants_patterns;
std::atomic<int> failures;
MPI_Comm comm; // A new one for each case

#define EXPECT(condition) expect(condition, #condition, __LINE__)

void expect(bool holds, const char* what, int line)
{
    if (!holds && failures++ < 5)
        std::printf("# rank %d, line %d: %s\n", rank, line, what);
}

struct Case {
    const char* name;
    void (*run)();
};

std::vector<Case> cases;

#define CASE(name)                                                                                           \
    void name();                                                                                             \
    const bool name##_is_listed = (cases.push_back({#name, name}), true);                                    \
    void name()

void barrier(MPI_Comm on = comm) { MPI_Barrier(on); }

// These pass a signal without MPI.
void raise_flag(const char* name) { std::fclose(std::fopen(name, "w")); }

void await_flag(const char* name)
{
    while (unlink(name) != 0)
        usleep(1000);
}

int class_of(int error)
{
    MPI_Error_class(error, &error);
    return error;
}

int count_of(const MPI_Status& status, MPI_Datatype type = MPI_INT)
{
    int count = 0;
    MPI_Get_count(&status, type, &count);
    return count;
}

bool is_all(const std::vector<int>& data, int value)
{
    return std::ranges::count(data, value) == std::ssize(data);
}

// Runs rounds until several in a row have started patterns on both ranks.
void warm_up(const std::function<void()>& round, MPI_Comm on = comm)
{
    int in_a_row = 0;
    for (int rounds = 0; rounds < (wants_patterns ? 500 : 2) && in_a_row < 3; rounds++) {
        const long before = harness::patterns_started;
        round();
        int has_started = harness::patterns_started > before;
        MPI_Allreduce(MPI_IN_PLACE, &has_started, 1, MPI_INT, MPI_LAND, on);
        in_a_row = has_started ? in_a_row + 1 : 0;
    }
    EXPECT((in_a_row > 0) == wants_patterns);
}

// A persistent send on rank 0 and its receive on rank 1.
struct Link {
    explicit Link(int length, int its_tag = tag, MPI_Comm on = comm) : data(length), on(on)
    {
        if (rank == 0)
            MPI_Send_init(data.data(), length, MPI_INT, 1, its_tag, on, &request);
        else
            MPI_Recv_init(data.data(), length, MPI_INT, 0, its_tag, on, &request);
        warm();
    }
    Link(const Link&) = delete;
    ~Link()
    {
        if (request != MPI_REQUEST_NULL)
            MPI_Request_free(&request);
    }

    void start(int value = -1)
    {
        std::ranges::fill(data, rank == 0 ? value : -1);
        MPI_Start(&request);
    }
    MPI_Status wait()
    {
        MPI_Status status;
        MPI_Wait(&request, &status);
        return status;
    }
    void round(int value)
    {
        start(value);
        wait();
        EXPECT(is_all(data, value));
    }
    void warm()
    {
        warm_up([this, value = 1000]() mutable { round(value++); }, on);
    }

    std::vector<int> data;
    MPI_Comm on;
    MPI_Request request;
};

void send(int value, int its_tag = tag) { MPI_Send(&value, 1, MPI_INT, 1, its_tag, comm); }

void expect_message(int source, int its_tag, int true_tag, int length, int value)
{
    std::vector<int> data(length);
    MPI_Status status;
    MPI_Recv(data.data(), length, MPI_INT, source, its_tag, comm, &status);
    EXPECT(status.MPI_SOURCE == 0 && status.MPI_TAG == true_tag && count_of(status) == length);
    EXPECT(is_all(data, value));
}

CASE(a_halo_is_one_pattern)
{
    constexpr int neighbours = 26;
    std::array<int, neighbours> in{}, out{};
    std::array<MPI_Request, 2 * neighbours> requests;
    for (int side = 0; side < neighbours; side++) {
        const int peer = side % 5 == 0 ? rank : side == 1 ? MPI_PROC_NULL : 1 - rank;
        MPI_Recv_init(&in[side], 1, MPI_INT, peer, side / 2, comm, &requests[side]);
        MPI_Send_init(&out[side], 1, MPI_INT, peer, side / 2, comm, &requests[neighbours + side]);
    }
    int first = 0;
    const auto round = [&] {
        std::iota(out.begin(), out.end(), first += 100);
        MPI_Startall(requests.size(), requests.data());
        barrier();
        std::array<MPI_Status, 2 * neighbours> statuses;
        MPI_Waitall(requests.size(), requests.data(), statuses.data());
        in[1] = out[1];
        EXPECT(in == out && statuses[9].MPI_TAG == 4 && statuses[9].MPI_SOURCE == 1 - rank);
    };
    warm_up(round);
    long fewest = 2 * neighbours;
    for (int rounds = 0; rounds < 20; rounds++) {
        const long before = harness::patterns_started;
        round();
        fewest = std::min(fewest, harness::patterns_started - before);
    }
    EXPECT(fewest == wants_patterns);
    for (MPI_Request& request : requests)
        MPI_Request_free(&request);
}

CASE(the_data_arrives_without_a_call)
{
    Link link(large);
    link.start(5);
    const volatile int &first = link.data.front(), &last = link.data.back();
    for (int naps = 0; wants_patterns && naps < 20000 && (first != 5 || last != 5); naps++)
        usleep(1000);
    EXPECT(!wants_patterns || (first == 5 && last == 5));
    barrier();
    link.wait();
    EXPECT(is_all(link.data, 5));
}

CASE(a_plain_receive_while_the_sender_is_in_a_collective)
{
    for (const int length : {small, large})
        for (const auto& [source, its_tag] : {std::pair{0, tag}, {MPI_ANY_SOURCE, tag}, {0, MPI_ANY_TAG}}) {
            Link link(length);
            if (rank == 0)
                link.start(5);
            barrier();
            if (rank == 1)
                expect_message(source, its_tag, tag, length, 5);
            barrier();
            link.wait();
            link.round(6);
        }
}

CASE(a_plain_send_while_the_receiver_is_in_a_collective)
{
    for (const auto call : {MPI_Send, MPI_Ssend, MPI_Rsend}) {
        Link link(large);
        if (rank == 1)
            link.start();
        barrier();
        if (const std::vector<int> data(large, 5); rank == 0)
            call(data.data(), large, MPI_INT, 1, tag, comm);
        barrier();
        link.wait();
        EXPECT(rank == 0 || is_all(link.data, 5));
        link.round(6);
    }
}

CASE(any_tag_sees_the_order_of_the_sends)
{
    Link first(small), second(large, tag + 10);
    if (rank == 0) {
        send(1, other_tag);
        second.start(2);
        send(3, other_tag);
        first.start(4);
        send(5);
    }
    barrier();
    if (rank == 1) {
        expect_message(0, MPI_ANY_TAG, other_tag, 1, 1);
        expect_message(MPI_ANY_SOURCE, MPI_ANY_TAG, tag + 10, large, 2);
        expect_message(0, MPI_ANY_TAG, other_tag, 1, 3);
        expect_message(0, MPI_ANY_TAG, tag, small, 4);
        expect_message(0, MPI_ANY_TAG, tag, 1, 5);
    }
    first.wait();
    second.wait();
}

CASE(other_tags_leave_the_pattern_alone)
{
    Link link(large);
    for (int round = 0; round < 30; round++) {
        const long before = harness::patterns_started;
        rank == 0 ? send(round, other_tag) : expect_message(MPI_ANY_SOURCE, other_tag, other_tag, 1, round);
        link.round(round);
        EXPECT((harness::patterns_started > before) == wants_patterns);
        barrier();
    }
    int found = 1;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &found, MPI_STATUS_IGNORE);
    EXPECT(!found);
}

CASE(an_older_wildcard_comes_first)
{
    Link link(small);
    std::vector<int> data(small);
    MPI_Request wild = MPI_REQUEST_NULL;
    if (rank == 1) {
        MPI_Irecv(data.data(), small, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &wild);
        link.start();
    }
    barrier();
    for (int value = 1; rank == 0 && value <= 2; value++)
        link.round(value);
    link.wait();
    MPI_Wait(&wild, MPI_STATUS_IGNORE);
    EXPECT(rank == 0 || (is_all(data, 1) && is_all(link.data, 2)));
    link.warm();
}

CASE(mpi_goes_on_while_a_pattern_is_awaited)
{
    Link link(small);
    std::vector<int> data(large, rank == 0 ? 5 : 0);
    MPI_Request plain = MPI_REQUEST_NULL;
    if (rank == 1)
        MPI_Irecv(data.data(), large, MPI_INT, 0, other_tag, comm, &plain);
    barrier();
    if (rank == 0) {
        usleep(10000);
        MPI_Ssend(data.data(), large, MPI_INT, 1, other_tag, comm);
    }
    link.round(6);
    MPI_Wait(&plain, MPI_STATUS_IGNORE);
    EXPECT(is_all(data, 5));
}

CASE(collective_io_goes_on_while_a_pattern_is_awaited)
{
    Link link(small);
    MPI_File file;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "romio_cb_write", "enable");
    MPI_File_open(comm, "written", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, info, &file);
    MPI_Info_free(&info);
    for (const bool blocks : {true, false}) {
        std::array<MPI_Request, 2> requests{link.request};
        std::array<MPI_Status, 2> statuses;
        MPI_File_iwrite_at_all(file, rank * sizeof rank, &rank, 1, MPI_INT, &requests[1]);
        if (rank == 0)
            MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        link.start(5);
        for (int has_ended = 0; !blocks && !has_ended;)
            MPI_Testall(2, requests.data(), &has_ended, statuses.data());
        MPI_Waitall(2, requests.data(), statuses.data());
        EXPECT(is_all(link.data, 5));
    }
    MPI_File_close(&file);
}

// MPI cannot send all of these at once, and the sender makes no call until the receives are posted.
CASE(immediate_receives_do_not_wait_for_the_sender)
{
    constexpr int pieces = 300, length = 500;
    Link link(small);
    std::vector<int> data(pieces * length, rank == 0 ? 6 : 0), own(small);
    std::vector<MPI_Request> requests(pieces + 1, MPI_REQUEST_NULL);
    std::vector<MPI_Status> statuses(requests.size());
    if (rank == 0) {
        for (int piece = 0; piece < pieces; piece++)
            MPI_Isend(&data[piece * length], length, MPI_INT, 1, other_tag, comm, &requests[piece]);
        link.start(5);
        raise_flag("sent");
        await_flag("posted");
    } else {
        await_flag("sent");
        MPI_Irecv(own.data(), small, MPI_INT, 0, tag, comm, &requests[pieces]);
        for (int piece = 0; piece < pieces; piece++)
            MPI_Irecv(&data[piece * length], length, MPI_INT, 0, other_tag, comm, &requests[piece]);
        raise_flag("posted");
    }
    MPI_Waitall(requests.size(), requests.data(), statuses.data());
    link.wait();
    EXPECT(is_all(data, 6) && (rank == 0 || is_all(own, 5)));
}

CASE(a_probe_leaves_large_messages_to_immediate_receives)
{
    Link link(small);
    MPI_Datatype strided;
    MPI_Type_vector(large / 2, 1, 2, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    std::vector<int> data(large, rank == 0 ? 6 : 0);
    std::array<MPI_Request, 2> requests;
    std::array<MPI_Status, 2> statuses;
    if (rank == 0) {
        for (MPI_Request& request : requests)
            MPI_Isend(data.data(), 1, strided, 1, other_tag, comm, &request);
        link.start(5);
    }
    barrier();
    if (rank == 1)
        MPI_Probe(0, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
    barrier();
    if (rank == 0) {
        await_flag("started");
    } else {
        MPI_Irecv(data.data(), large / 2, MPI_INT, 0, other_tag, comm, &requests[0]);
        MPI_Recv_init(&data[large / 2], large / 2, MPI_INT, 0, other_tag, comm, &requests[1]);
        MPI_Start(&requests[1]);
        link.start();
        raise_flag("started");
    }
    MPI_Waitall(2, requests.data(), statuses.data());
    link.wait();
    EXPECT(is_all(data, 6) && is_all(link.data, 5));
    if (rank == 1)
        MPI_Request_free(&requests[1]);
    MPI_Type_free(&strided);
}

CASE(a_blocking_receive_uses_its_own_handler)
{
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    Link link(small);
    std::array data{1, 2};
    if (rank == 0)
        MPI_Send(data.data(), 2, MPI_INT, 1, other_tag, comm);
    else
        EXPECT(class_of(MPI_Recv(data.data(), 1, MPI_INT, 0, other_tag, comm, MPI_STATUS_IGNORE)) ==
               MPI_ERR_TRUNCATE);
    link.warm();
}

CASE(small_sends_are_buffered)
{
    Link link(small);
    for (const int turn : {0, 1}) {
        for (int value = 0; rank == turn && value < 10; value++)
            link.round(value);
        barrier();
    }
    link.warm();
}

CASE(a_synchronous_send_waits_for_its_receive)
{
    Link link(small);
    int value = 1, has_ended = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Ssend_init(&value, 1, MPI_INT, 1, other_tag, comm, &request);
        MPI_Start(&request);
        link.start(2);
    }
    barrier();
    if (rank == 1)
        expect_message(0, tag, tag, small, 2);
    barrier();
    if (rank == 0)
        MPI_Test(&request, &has_ended, MPI_STATUS_IGNORE);
    EXPECT(!has_ended);
    barrier();
    if (rank == 1)
        return expect_message(0, other_tag, other_tag, 1, 1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    link.wait();
}

CASE(twins_match_in_the_order_of_their_starts)
{
    std::array<int, 3> data{};
    std::array<MPI_Request, 3> requests;
    for (int twin = 0; twin < 3; twin++)
        rank == 0 ? MPI_Rsend_init(&data[twin], 1, MPI_INT, 1, tag, comm, &requests[twin])
                  : MPI_Recv_init(&data[twin], 1, MPI_INT, 0, tag, comm, &requests[twin]);
    std::array order{0, 1, 2};
    const auto round = [&] {
        if (rank == 0)
            barrier();
        for (int place = 0; place < 3; place++) {
            data[order[place]] = rank == 0 ? place : -1;
            MPI_Start(&requests[order[place]]);
        }
        if (rank == 1)
            barrier();
        std::array<MPI_Status, 3> statuses;
        MPI_Waitall(3, requests.data(), statuses.data());
        EXPECT(data[order[0]] == 0 && data[order[1]] == 1 && data[order[2]] == 2);
        rank == 0 ? void(std::ranges::next_permutation(order)) : void(std::ranges::prev_permutation(order));
    };
    for (int times = 0; times < 4; times++)
        warm_up(round);
    for (MPI_Request& request : requests)
        MPI_Request_free(&request);
}

CASE(a_short_message_fills_part_of_a_freed_type_at_the_bottom)
{
    std::array data{1, 2, 3, 4, 5, 6};
    MPI_Aint address = 0;
    MPI_Get_address(data.data(), &address);
    const std::array<MPI_Aint, 3> places{address + 16, address, address + 8};
    MPI_Datatype type;
    MPI_Type_create_hindexed_block(rank == 0 ? 2 : 3, 1, places.data(), MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Request request;
    rank == 0 ? MPI_Send_init(MPI_BOTTOM, 1, type, 1, tag, comm, &request)
              : MPI_Recv_init(MPI_BOTTOM, 1, type, 0, tag, comm, &request);
    MPI_Type_free(&type);
    warm_up([&] {
        if (rank == 1)
            data = {};
        MPI_Status status;
        MPI_Start(&request);
        MPI_Wait(&request, &status);
        EXPECT(rank == 0 || (data == std::array{1, 0, 0, 0, 5, 0} && count_of(status) == 2));
    });
    MPI_Request_free(&request);
}

CASE(truncation_is_an_error)
{
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (const bool with_all : {false, true}) {
        Link link(small, tag + with_all);
        if (rank == 1)
            link.start();
        barrier();
        MPI_Status status;
        if (const std::vector<int> data(small + 1); rank == 0)
            MPI_Send(data.data(), small + 1, MPI_INT, 1, tag + with_all, comm);
        else if (with_all)
            EXPECT(class_of(MPI_Waitall(1, &link.request, &status)) != MPI_SUCCESS || !wants_patterns);
        else
            EXPECT(class_of(MPI_Wait(&link.request, &status)) == MPI_ERR_TRUNCATE || !wants_patterns);
        EXPECT(rank == 0 || !with_all || !wants_patterns || class_of(status.MPI_ERROR) == MPI_ERR_TRUNCATE);
    }
    Link link(small, tag + 2);
    if (rank == 0)
        link.start(5);
    barrier();
    if (int value = 0; rank == 1)
        EXPECT(class_of(MPI_Recv(&value, 1, MPI_INT, 0, tag + 2, comm, MPI_STATUS_IGNORE)) ==
               MPI_ERR_TRUNCATE);
    link.wait();
    link.warm();
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

CASE(get_status_leaves_the_request_active)
{
    Link link(small);
    int flag = 0, index = 0;
    MPI_Status status;
    if (rank == 1) {
        link.start();
        MPI_Request_get_status(link.request, &flag, &status);
        EXPECT(!flag);
    }
    barrier();
    if (rank == 0)
        link.start(5);
    while (!flag)
        MPI_Request_get_status(link.request, &flag, &status);
    EXPECT(rank == 0 || (is_all(link.data, 5) && status.MPI_TAG == tag && count_of(status) == small));
    for (const int expected : {0, MPI_UNDEFINED}) {
        MPI_Waitany(1, &link.request, &index, &status);
        EXPECT(index == expected);
    }
}

CASE(a_cancelled_receive_takes_no_message)
{
    Link link(small);
    if (rank == 1) {
        link.start();
        MPI_Cancel(&link.request);
        const MPI_Status status = link.wait();
        int is_cancelled = 0;
        MPI_Test_cancelled(&status, &is_cancelled);
        EXPECT(is_cancelled);
    }
    barrier();
    link.round(5);
    // A cancel under MPI_THREAD_MULTIPLE leaves the communicator to MPI.
    if (!harness::is_threaded())
        link.warm();
}

CASE(requests_that_are_freed_while_active_still_deliver)
{
    for (const int freer : {0, 1}) {
        Link link(small);
        if (rank == freer) {
            link.start(5);
            MPI_Request_free(&link.request);
        }
        barrier();
        if (rank != freer)
            link.round(5);
        rank == 0 ? send(6) : expect_message(0, tag, tag, 1, 6);
        EXPECT(is_all(link.data, 5));
    }
}

CASE(exchanges_meet_persistent_requests)
{
    for (const bool replaces : {false, true}) {
        Link link(large);
        std::vector<int> out(large, 6), in(large, 6);
        const auto exchange = [&](int to, int source) {
            replaces ? MPI_Sendrecv_replace(in.data(), large, MPI_INT, to, tag, source, tag, comm,
                                            MPI_STATUS_IGNORE)
                     : MPI_Sendrecv(out.data(), large, MPI_INT, to, tag, in.data(), large, MPI_INT, source,
                                    tag, comm, MPI_STATUS_IGNORE);
        };
        if (rank == 0)
            link.start(5);
        barrier();
        exchange(rank == 0 ? MPI_PROC_NULL : 0, 1 - rank);
        link.wait();
        EXPECT(is_all(in, rank == 0 ? 6 : 5));

        link.warm();
        if (rank == 1)
            link.start();
        barrier();
        exchange(1 - rank, rank == 0 ? 1 : MPI_PROC_NULL);
        link.wait();
        EXPECT(rank == 0 || is_all(link.data, 6));
        link.warm();
    }
}

#if MPI_VERSION >= 4
CASE(the_calls_of_mpi_4_meet_persistent_requests)
{
    Link link(small);
    std::vector<int> out(small, 6), in(small);
    if (rank == 1)
        link.start();
    barrier();
    if (rank == 0)
        MPI_Send_c(out.data(), small, MPI_INT, 1, tag, comm);
    link.wait();
    EXPECT(rank == 0 || is_all(link.data, 6));

    link.warm();
    if (rank == 0)
        link.start(5);
    barrier();
    MPI_Request request;
    MPI_Isendrecv(out.data(), small, MPI_INT, 1 - rank, other_tag, in.data(), small, MPI_INT, 1 - rank,
                  rank == 0 ? other_tag : tag, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    link.wait();
    EXPECT(is_all(in, rank == 0 ? 6 : 5));
    if (rank == 1)
        expect_message(0, other_tag, other_tag, small, 6);
}
#endif

CASE(each_kind_of_communicator_gets_patterns)
{
    std::array<MPI_Comm, 7> made;
    const int two = 2, periodic = 1, other = 1 - rank;
    MPI_Group group;
    MPI_Request request;
    MPI_Comm_group(comm, &group);
    MPI_Comm_create(comm, group, &made[0]);
    MPI_Group_free(&group);
    MPI_Comm_split(made[0], 0, rank, &made[1]);
    MPI_Cart_create(comm, 1, &two, &periodic, 0, &made[2]);
    MPI_Cart_sub(made[2], &periodic, &made[3]);
    MPI_Dist_graph_create_adjacent(comm, 1, &other, &two, 1, &other, &two, MPI_INFO_NULL, 0, &made[4]);
    MPI_Comm_dup_with_info(comm, MPI_INFO_NULL, &made[5]);
    MPI_Comm_idup(comm, &made[6], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    Link own(small);
    for (MPI_Comm& child : made) {
        Link its(small, tag, child);
        (rank == 0 ? own : its).start(1);
        (rank == 0 ? its : own).start(2);
        own.wait();
        its.wait();
        EXPECT(is_all(own.data, 1) && is_all(its.data, 2));
        MPI_Comm_free(&child);
    }
}

CASE(a_rank_alone_receives_from_itself)
{
    int out = 0, in = 0;
    std::array<MPI_Request, 2> requests;
    std::array<MPI_Status, 2> statuses;
    MPI_Recv_init(&in, 1, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[0]);
    MPI_Send_init(&out, 1, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[1]);
    for (out = 1; out <= 20; out++) {
        MPI_Start(&requests[1]);
        if (out % 10 == 0)
            MPI_Recv(&in, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        else
            MPI_Start(&requests[0]);
        MPI_Waitall(2, requests.data(), statuses.data());
        EXPECT(in == out);
    }
    for (MPI_Request& request : requests)
        MPI_Request_free(&request);
}

CASE(an_intercommunicator_is_left_to_mpi)
{
    MPI_Comm between;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, comm, 1 - rank, other_tag, &between);
    const long before = harness::patterns_started;
    int value = 0;
    MPI_Request request;
    rank == 0 ? MPI_Send_init(&value, 1, MPI_INT, 0, tag, between, &request)
              : MPI_Recv_init(&value, 1, MPI_INT, 0, tag, between, &request);
    for (int round = 0; round < 10; round++) {
        value = rank == 0 ? round : -1;
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT(value == round);
    }
    EXPECT(harness::patterns_started == before);
    MPI_Request_free(&request);
    MPI_Comm_free(&between);
}

CASE(a_round_outlives_its_communicator)
{
    for (const int first : {0, 1}) {
        MPI_Comm doomed;
        MPI_Comm_dup(comm, &doomed);
        Link link(large, tag, doomed);
        for (const int turn : {first, 1 - first}) {
            if (rank == turn) {
                link.start(5);
                MPI_Comm_free(&doomed);
            }
            barrier();
        }
        link.wait();
        EXPECT(is_all(link.data, 5));
    }
}

CASE(the_tag_of_tokens_is_the_programs_too)
{
    int* highest = nullptr;
    int found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &highest, &found);
    const int its_tag = *highest - *highest / 7;
    Link link(small);
    for (int round = 0; round < 3; round++) {
        if (rank == 0)
            send(round, its_tag);
        link.round(round);
    }
    for (int round = 0; rank == 1 && round < 3; round++)
        expect_message(0, its_tag, its_tag, 1, round);
}

CASE(more_tags_than_are_counted)
{
    Link link(small);
    for (int its_tag = 100; its_tag < 20000; its_tag++)
        rank == 0 ? send(its_tag, its_tag) : expect_message(0, its_tag, its_tag, 1, its_tag);
    link.warm();
    if (rank == 0) {
        send(1, 30000);
        link.start(2);
    }
    barrier();
    if (rank == 1) {
        expect_message(0, tag, tag, small, 2);
        expect_message(0, 30000, 30000, 1, 1);
    }
    link.wait();
}

CASE(threads_have_a_pattern_each)
{
    if (!harness::is_threaded())
        return;
    Link first(small), second(large, tag + 10);
    const auto run = [](Link& link, int its_tag) {
        for (int round = 0; round < 100; round++)
            if (rank == 1 && round % 25 == 24)
                expect_message(MPI_ANY_SOURCE, its_tag, its_tag, link.data.size(), round);
            else
                link.round(round);
    };
    const std::jthread one(run, std::ref(first), tag), two(run, std::ref(second), tag + 10);
    for (int round = 0; round < 100; round++)
        rank == 0 ? send(round, other_tag) : expect_message(0, other_tag, other_tag, 1, round);
}

CASE(a_callback_that_blocks_leaves_other_threads_free)
{
    if (!harness::is_threaded())
        return;
    static std::atomic<int> step;
    const auto block = [](MPI_Comm, int, void*, void*) {
        for (step = 1; step != 2;)
            usleep(1000);
        return int{MPI_SUCCESS};
    };
    int key = 0;
    MPI_Comm doomed;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, block, &key, nullptr);
    MPI_Comm_dup(comm, &doomed);
    MPI_Comm_set_attr(doomed, key, nullptr);
    const std::jthread freer(MPI_Comm_free, &doomed);
    while (step != 1)
        usleep(1000);
    rank == 0 ? send(5) : expect_message(0, tag, tag, 1, 5);
    MPI_Comm_free_keyval(&key);
    step = 2;
}

// Rank 0 ends while its last message has no receive.
void finalize_with_a_message_under_way()
{
    Link link(small, tag, MPI_COMM_WORLD);
    if (rank == 1)
        usleep(50000);
    link.round(5);
    link.request = MPI_REQUEST_NULL;
    MPI_Finalize();
}

} // namespace

int main(int count, char** words)
{
    harness::start();
    wants_patterns = count > 1 && words[1] == std::string_view("patterns");
    int number = 0;
    for (const auto& [name, run] : cases) {
        if (count > 2 && std::find(words + 2, words + count, std::string_view(name)) == words + count)
            continue;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        run();
        MPI_Comm_free(&comm);
        int failed = failures.exchange(0);
        MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        if (rank == 0)
            std::printf("%sok %d - %s\n", failed ? "not " : "", ++number, name);
        std::fflush(stdout);
    }
    if (rank == 0)
        std::printf("1..%d\n", number);
    finalize_with_a_message_under_way();
    return failures;
}

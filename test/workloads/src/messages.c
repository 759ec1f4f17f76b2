/* MPI's rules for messages and windows, on two or more ranks. Each rank sends to the next. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define WORLD MPI_COMM_WORLD

enum { LARGEST = 1 << 17 };

/* In ints: around the sizes at which transports change their protocol. */
static const int sizes[] = {0, 1, 1023, 1024, 1025, 16385, LARGEST};
static int rank, ranks, next, previous;
static int out[LARGEST], in[LARGEST + 1];

static void expect(int holds, const char* what, int line)
{
    if (holds)
        return;
    fprintf(stderr, "rank %d, line %d: %s\n", rank, line, what);
    MPI_Abort(WORLD, 1);
}

static int word(int sender, int place) { return sender * LARGEST + place; }

static void clear_in(void) { memset(in, 0xff, sizeof in); }

static void expect_words(int sender, int size)
{
    for (int i = 0; i < size; ++i)
        EXPECT(in[i] == word(sender, i));
    EXPECT(in[size] == -1);
}

static void expect_status(const MPI_Status* status, int sender, int tag, int size)
{
    int count;
    MPI_Get_count(status, MPI_INT, &count);
    EXPECT(status->MPI_SOURCE == sender && status->MPI_TAG == tag && count == size);
}

static void send_all_sizes(int to, MPI_Request* sends)
{
    for (int i = 0; i < COUNT(sizes); ++i)
        MPI_Isend(out, sizes[i], MPI_INT, to, i, WORLD, &sends[i]);
}

/* It comes first, so that messages arrive from ranks that the receiver has not yet talked to. */
static void wildcards_keep_each_senders_order(void)
{
    MPI_Request sends[ranks][COUNT(sizes)];
    int arrived[ranks];
    for (int to = 0; to < ranks; ++to) {
        send_all_sizes(to, sends[to]);
        arrived[to] = 0;
    }
    for (int i = 0; i < ranks * COUNT(sizes); ++i) {
        MPI_Status status;
        clear_in();
        MPI_Recv(in, LARGEST, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        const int sender = status.MPI_SOURCE, turn = arrived[sender]++;
        expect_status(&status, sender, turn, sizes[turn]);
        expect_words(sender, sizes[turn]);
    }
    for (int to = 0; to < ranks; ++to)
        MPI_Waitall(COUNT(sizes), sends[to], MPI_STATUSES_IGNORE);
}

static void tags_pick_messages_out_of_order(void)
{
    MPI_Request sends[COUNT(sizes)];
    send_all_sizes(next, sends);
    for (int i = COUNT(sizes) - 1; i >= 0; --i) {
        MPI_Status status;
        MPI_Probe(previous, i, WORLD, &status);
        expect_status(&status, previous, i, sizes[i]);
        clear_in();
        MPI_Recv(in, sizes[i], MPI_INT, previous, i, WORLD, MPI_STATUS_IGNORE);
        expect_words(previous, sizes[i]);
    }
    MPI_Waitall(COUNT(sizes), sends, MPI_STATUSES_IGNORE);
}

static void a_synchronous_send_waits_for_its_receive(void)
{
    for (int i = 0; i < COUNT(sizes); ++i) {
        MPI_Request send;
        int done;
        MPI_Issend(out, sizes[i], MPI_INT, next, i, WORLD, &send);
        MPI_Probe(previous, i, WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
        MPI_Test(&send, &done, MPI_STATUS_IGNORE);
        EXPECT(!done);
        MPI_Barrier(WORLD);
        MPI_Recv(in, LARGEST, MPI_INT, MPI_ANY_SOURCE, i, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&send, MPI_STATUS_IGNORE);

        MPI_Request receive;
        clear_in();
        MPI_Irecv(in, LARGEST, MPI_INT, previous, i, WORLD, &receive);
        MPI_Ssend(out, sizes[i], MPI_INT, next, i, WORLD);
        MPI_Wait(&receive, MPI_STATUS_IGNORE);
        expect_words(previous, sizes[i]);
    }
}

static void a_matched_probe_takes_its_message(void)
{
    MPI_Request sends[COUNT(sizes)];
    MPI_Message messages[COUNT(sizes)];
    MPI_Status status;
    int found;
    send_all_sizes(next, sends);
    for (int i = 0; i < COUNT(sizes); ++i) {
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &messages[i], &status);
        expect_status(&status, previous, i, sizes[i]);
    }
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, &status);
    EXPECT(!found);
    for (int i = COUNT(sizes) - 1; i >= 0; --i) {
        clear_in();
        MPI_Mrecv(in, LARGEST, MPI_INT, &messages[i], &status);
        expect_status(&status, previous, i, sizes[i]);
        expect_words(previous, sizes[i]);
    }
    MPI_Waitall(COUNT(sizes), sends, MPI_STATUSES_IGNORE);
}

/* Whoever wins the race, the message is received once. */
static void a_cancelled_receive_leaves_the_message(void)
{
    for (int round = 0; round < 50; ++round) {
        const int size = sizes[round % COUNT(sizes)], races = round >= COUNT(sizes);
        MPI_Request receive, send;
        MPI_Status status;
        int cancelled;
        clear_in();
        MPI_Irecv(in, LARGEST, MPI_INT, previous, round, WORLD, &receive);
        if (races)
            MPI_Isend(out, size, MPI_INT, next, round, WORLD, &send);
        MPI_Cancel(&receive);
        MPI_Wait(&receive, &status);
        MPI_Test_cancelled(&status, &cancelled);
        MPI_Barrier(WORLD);
        if (!races) {
            EXPECT(cancelled);
            MPI_Isend(out, size, MPI_INT, next, round, WORLD, &send);
        }
        if (cancelled) {
            expect_words(previous, 0);
            MPI_Recv(in, LARGEST, MPI_INT, previous, round, WORLD, &status);
        }
        expect_status(&status, previous, round, size);
        expect_words(previous, size);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
    }
}

static void a_message_that_is_too_long_is_an_error(void)
{
    MPI_Comm lenient;
    MPI_Comm_dup(WORLD, &lenient);
    MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
    for (int i = 1; i < COUNT(sizes); ++i) {
        MPI_Request send;
        int kind;
        clear_in();
        MPI_Isend(out, sizes[i], MPI_INT, next, i, lenient, &send);
        MPI_Error_class(MPI_Recv(in, sizes[i] / 2, MPI_INT, previous, i, lenient, MPI_STATUS_IGNORE), &kind);
        EXPECT(kind == MPI_ERR_TRUNCATE);
        EXPECT(in[sizes[i] / 2] == -1);
        EXPECT(MPI_Wait(&send, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    }
    MPI_Comm_free(&lenient);
}

static void a_derived_type_leaves_its_gaps(void)
{
    MPI_Datatype even;
    MPI_Type_vector(LARGEST / 2, 1, 2, MPI_INT, &even);
    MPI_Type_commit(&even);
    clear_in();
    MPI_Sendrecv(out, 1, even, next, 0, in, 1, even, previous, 0, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < LARGEST; ++i)
        EXPECT(in[i] == (i % 2 ? -1 : word(previous, i)));
    MPI_Type_free(&even);
}

static void communicators_keep_their_messages_apart(void)
{
    enum { MANY = 100 };
    MPI_Comm copies[MANY];
    MPI_Request sends[MANY];
    int *largest_tag, found;
    MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &largest_tag, &found);
    for (int i = 0; i < MANY; ++i) {
        MPI_Comm_split(WORLD, 0, -rank, &copies[i]);
        MPI_Isend(&out[i], 1, MPI_INT, ranks - 1 - next, *largest_tag, copies[i], &sends[i]);
    }
    for (int i = MANY - 1; i >= 0; --i) {
        MPI_Status status;
        MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, copies[i], &status);
        expect_status(&status, ranks - 1 - previous, *largest_tag, 1);
        EXPECT(in[0] == word(previous, i));
    }
    MPI_Waitall(MANY, sends, MPI_STATUSES_IGNORE);
    for (int i = 0; i < MANY; ++i)
        MPI_Comm_free(&copies[i]);
}

static void a_flood_waits_for_its_receiver(void)
{
    enum { MANY = 5000, SIZE = 64 };
    static MPI_Request sends[MANY];
    for (int i = 0; i < MANY; ++i)
        MPI_Isend(&out[i], SIZE, MPI_INT, next, 0, WORLD, &sends[i]);
    MPI_Barrier(WORLD);
    for (int i = 0; i < MANY; ++i) {
        MPI_Recv(in, SIZE, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
        EXPECT(in[0] == word(previous, i) && in[SIZE - 1] == word(previous, i + SIZE - 1));
    }
    MPI_Waitall(MANY, sends, MPI_STATUSES_IGNORE);
}

static void puts_and_gets_end_at_a_fence(void)
{
    static int fetched[LARGEST];
    MPI_Win window;
    clear_in();
    MPI_Win_create(in, sizeof in, sizeof *in, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, LARGEST, MPI_INT, next, 0, LARGEST, MPI_INT, window);
    MPI_Win_fence(0, window);
    expect_words(previous, LARGEST);
    MPI_Get(fetched, LARGEST, MPI_INT, next, 0, LARGEST, MPI_INT, window);
    MPI_Win_fence(0, window);
    EXPECT(memcmp(fetched, out, sizeof out) == 0);
    MPI_Win_free(&window);
}

static void each_ticket_is_drawn_once(void)
{
    enum { DRAWS = 20 };
    const int one = 1, all = ranks * DRAWS;
    int counter = 0, ticket, sum = 0;
    MPI_Win window;
    MPI_Win_create(&counter, sizeof counter, sizeof counter, MPI_INFO_NULL, WORLD, &window);
    for (int i = 0; i < DRAWS; ++i) {
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
        MPI_Fetch_and_op(&one, &ticket, MPI_INT, 0, 0, MPI_SUM, window);
        MPI_Win_unlock(0, window);
        sum += ticket;
    }
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    EXPECT(sum == all * (all - 1) / 2);
    MPI_Win_free(&window);
}

int main(int argc, char** argv)
{
    void (*const cases[])(void) = {
        wildcards_keep_each_senders_order,
        tags_pick_messages_out_of_order,
        a_synchronous_send_waits_for_its_receive,
        a_matched_probe_takes_its_message,
        a_cancelled_receive_leaves_the_message,
        a_message_that_is_too_long_is_an_error,
        a_derived_type_leaves_its_gaps,
        communicators_keep_their_messages_apart,
        a_flood_waits_for_its_receiver,
        puts_and_gets_end_at_a_fence,
        each_ticket_is_drawn_once,
    };
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    next = (rank + 1) % ranks;
    previous = (rank + ranks - 1) % ranks;
    for (int i = 0; i < LARGEST; ++i)
        out[i] = word(rank, i);
    for (int i = 0; i < COUNT(cases); ++i) {
        cases[i]();
        MPI_Barrier(WORLD);
        if (rank == 0)
            printf("passed=%d\n", i + 1);
    }
    return MPI_Finalize();
}

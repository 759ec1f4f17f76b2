#include "test/guest/llc/ranks.h"

#include "ihk/abi/counters.h"

extern "C" [[gnu::weak]] int __lsan_do_recoverable_leak_check();
// The harness frees nothing.
extern "C" const char* __lsan_default_suppressions()
{
    return "leak:vasprintf\nleak:^start<\nleak:_IO_mem_finish\n";
}
extern "C" const char* __lsan_default_options() { return "print_suppressions=0"; }

llc_context* llc;
int me, ranks;

namespace {

constexpr int most_ranks = 16;

struct Board {
    llc_address addresses[most_ranks];
    pid_t pids[most_ranks];
    Counter meetings[most_ranks];
    Counter has_died[most_ranks];
    llc_key keys[most_ranks];
} * board;

// A process cannot fork across PCIe. So with LLC_TEST_SIDE, two runs of the same cases share the ranks: side
// 1 has the even ones, and side 2 the odd. They meet in the folder LLC_TEST_BOARDS, which begins empty.
const int side = setting("LLC_TEST_SIDE", 1) - 1, stride = getenv("LLC_TEST_SIDE") ? 2 : 1;
Counter& boards_used = *shared<Counter>(); // By all cases of the run

Board* find_board()
{
    if (stride == 1)
        return shared<Board>();
    const int file =
        OK(open(text("%s/%d", getenv("LLC_TEST_BOARDS"), ++boards_used), O_RDWR | O_CREAT, 0600));
    OK(ftruncate(file, sizeof(Board)));
    char* const memory = map(sizeof(Board), read_write, MAP_SHARED, file);
    close(file);
    return reinterpret_cast<Board*>(memory);
}

} // namespace

void check_result(Place place, long got, long wanted)
{
    if (got != wanted)
        fail(place, "rank %d got %ld, wanted %ld: %s", me, got, wanted, got < 0 ? llc_error() : "");
}

void enter(int count)
{
    board = find_board();
    ranks = count;
    me = side;
    CHECK(me < count);
    for (int rank = side + stride; rank < count && me == side; rank += stride)
        if (const pid_t child = OK(fork()))
            board->pids[rank] = child;
        else
            me = rank;
    WORKS(llc_open(&llc));
    WORKS(llc_own_address(llc, &board->addresses[me]));
    meet();
    for (int rank = 0; rank < count; ++rank)
        EQ(llc_add_peer(llc, &board->addresses[rank]), rank);
}

void leave()
{
    meet();
    if (llc)
        WORKS(llc_close(std::exchange(llc, nullptr)));
    CHECK(!__lsan_do_recoverable_leak_check || __lsan_do_recoverable_leak_check() == 0);
    if (me != side)
        _exit(0);
    for (int rank = side + stride; rank < ranks; rank += stride)
        if (!board->has_died[rank])
            EXITS(board->pids[rank], 0);
}

void write_off() { board->has_died[me] = true; }

void die()
{
    write_off();
    raise(SIGKILL);
    idle();
}

void meet()
{
    const int meeting = ++board->meetings[me];
    for (int rank = 0; rank < ranks; ++rank)
        IDLE_UNTIL(board->meetings[rank] >= meeting || board->has_died[rank]);
}

llc_key publish(int owner, void* start, size_t size, unsigned flags, llc_region** region)
{
    llc_region* unwanted = nullptr;
    if (me == owner)
        WORKS(llc_register(llc, start, size, flags, region ? region : &unwanted, &board->keys[owner]));
    meet();
    const llc_key key = board->keys[owner];
    meet();
    return key;
}

char* filled(size_t size, uint64_t seed)
{
    char* const memory = map(size + 8);
    fill(memory, (size + 7) / 8 * 8, seed);
    return memory;
}

bool holds(const char* memory, size_t size, uint64_t seed)
{
    char* const wanted = filled(size, seed);
    const bool same = memcmp(memory, wanted, size) == 0;
    munmap(wanted, size + 8);
    return same;
}

llc_counters counters()
{
    llc_counters counts{};
    WORKS(llc_read_counters(llc, &counts));
    return counts;
}

llc_host_buffer host_buffer()
{
    llc_host_buffer facts{};
    WORKS(llc_read_host_buffer(llc, &facts));
    return facts;
}

bool is_on_card() { return syscall(NAGI_SYS_ON_CARD) == 0; }

bool uses_network() { return getenv("LLC_NETWORK") != nullptr; }

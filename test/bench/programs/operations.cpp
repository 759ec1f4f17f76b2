#include "test/bench/programs/operations.h"

#include "test/bench/programs/window.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

namespace bench {
namespace {

constexpr size_t KiB = 1024;
constexpr size_t MiB = 1024 * KiB;
constexpr size_t page_size = 4 * KiB;

char* map(size_t size, int protection = PROT_READ | PROT_WRITE, int flags = 0)
{
    void* start = mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    require(start != MAP_FAILED, "mmap");
    return static_cast<char*>(start);
}

void unmap(char* start, size_t size) { require(munmap(start, size) == 0, "munmap"); }

void touch(volatile char* start, size_t size)
{
    for (size_t offset = 0; offset < size; offset += page_size)
        start[offset] = 1;
}

char* filled_buffer(size_t size) { return static_cast<char*>(memset(map(size), 'x', size)); }

template <long number> struct BareCall : Repeated<BareCall<number>> {
    explicit BareCall(const Place&) {}
    void once() { require(syscall(number) >= 0, "a call with no arguments"); }
};

template <size_t size> struct MapTouchUnmap : Repeated<MapTouchUnmap<size>> {
    explicit MapTouchUnmap(const Place&) {}
    void once()
    {
        char* start = map(size);
        touch(start, size);
        unmap(start, size);
    }
};

struct GrowTouchShrink : Repeated<GrowTouchShrink> {
    static constexpr intptr_t size = 64 * KiB;

    explicit GrowTouchShrink(const Place& place)
    {
        if (place.threads > 1)
            errx(2, "a process has one break, so brk takes one thread");
    }
    void once()
    {
        void* start = sbrk(size);
        require(start != reinterpret_cast<void*>(-1), "brk");
        touch(static_cast<char*>(start), size);
        require(brk(start) == 0, "brk");
    }
};

// A reservation is what neither kernel backs when it is mapped.
struct DemandFault : Operation {
    char* start = nullptr;
    size_t size = 0;

    explicit DemandFault(const Place&) {}
    void prepare(unsigned count) override
    {
        size = count * page_size;
        start = map(size, PROT_READ | PROT_WRITE, MAP_NORESERVE);
        require(madvise(start, size, MADV_NOHUGEPAGE) == 0, "madvise");
    }
    void run(unsigned) override { touch(start, size); }
    void clean_up() override { unmap(start, size); }
};

// Threads 2N and 2N + 1 hand a turn back and forth, and sleep while it is the other's.
struct FutexRoundTrip : Repeated<FutexRoundTrip> {
    struct alignas(64) Turn {
        std::atomic<unsigned> side;
    };
    static inline Turn turns[NAGI_MAX_CPUS / 2];
    std::atomic<unsigned>& turn;
    const unsigned me;

    explicit FutexRoundTrip(const Place& place) : turn(turns[place.thread / 2].side), me(place.thread % 2)
    {
        if (place.threads % 2)
            errx(2, "futex takes an even number of threads");
    }
    void wait_for_turn()
    {
        while (turn != me)
            require(syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, 1 - me, nullptr) == 0 || errno == EAGAIN,
                    "FUTEX_WAIT");
    }
    void once()
    {
        wait_for_turn();
        turn = 1 - me;
        require(syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1) >= 0, "FUTEX_WAKE");
    }
};

// The crowd is single pages with gaps too small to use, and room in its middle. One mapping asks for
// that room, and a second leaves the search to the kernel.
template <size_t crowd> struct MapInCrowd : Repeated<MapInCrowd<crowd>> {
    static constexpr size_t size = 64 * KiB;
    char* room;

    explicit MapInCrowd(const Place&)
    {
        const size_t half = crowd * page_size;
        char* start = map(2 * half + size, PROT_NONE, MAP_NORESERVE);
        room = start + half;
        for (char* part : {start, room + size})
            for (size_t offset = page_size; offset < half; offset += 2 * page_size)
                unmap(part + offset, page_size);
        unmap(room, size);
    }
    void once()
    {
        require(mmap(room, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == room,
                "mmap at a free address");
        unmap(map(size), size);
        unmap(room, size);
    }
};

struct WriteByte : Repeated<WriteByte> {
    const int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);

    explicit WriteByte(const Place&) { require(sink >= 0, "/dev/null"); }
    void once()
    {
        const char byte = 'x';
        require(write(sink, &byte, 1) == 1, "write");
    }
};

template <auto transfer> struct TransferOnTmpfs : Repeated<TransferOnTmpfs<transfer>> {
    static constexpr size_t shifts = 16;
    const int file = open("/dev/shm", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    char* const room = filled_buffer(MiB + shifts * page_size);
    char* buffer = room;

    explicit TransferOnTmpfs(const Place&)
    {
        require(file >= 0 && write(file, buffer, MiB) == MiB, "/dev/shm");
    }
    void once() { require(transfer(file, buffer, MiB, 0) == MiB, "pread or pwrite"); }

    // At one distance from the file's pages, the two evict each other from an emulator's TLB with each byte.
    void clean_up() override { buffer = room + (buffer - room + page_size) % (shifts * page_size); }
};

struct ReadOtherProcess : Repeated<ReadOtherProcess> {
    const iovec theirs{map(MiB), MiB};
    iovec ours{};
    pid_t child;

    explicit ReadOtherProcess(const Place&)
    {
        child = fork();
        require(child >= 0, "fork");
        if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            memset(theirs.iov_base, 'y', MiB);
            raise(SIGSTOP);
            _exit(0);
        }
        require(waitpid(child, nullptr, WUNTRACED) == child, "waitpid");
        ours = {filled_buffer(MiB), MiB};
    }
    ~ReadOtherProcess() override
    {
        kill(child, SIGKILL);
        waitpid(child, nullptr, 0);
    }
    void once() { require(process_vm_readv(child, &ours, 1, &theirs, 1, 0) == MiB, "process_vm_readv"); }
    void clean_up() override
    {
        if (static_cast<char*>(ours.iov_base)[MiB - 1] != 'y')
            errx(1, "process_vm_readv gave other bytes than the child's");
    }
};

constexpr OperationKind kinds[] = {
    {"getpid", make<BareCall<SYS_getpid>>},
    {"yield", make<BareCall<SYS_sched_yield>>},
    {"map-64k", make<MapTouchUnmap<64 * KiB>>},
    {"map-64m", make<MapTouchUnmap<64 * MiB>>},
    {"brk", make<GrowTouchShrink>},
    {"fault", make<DemandFault>},
    {"futex", make<FutexRoundTrip>},
    {"among-1000", make<MapInCrowd<1000>>},
    {"among-100000", make<MapInCrowd<100'000>>},
    {"write-byte", make<WriteByte>},
    {"read-1m", make<TransferOnTmpfs<pread>>},
    {"write-1m", make<TransferOnTmpfs<pwrite>>},
    {"readv-1m", make<ReadOtherProcess>},
};

} // namespace

constinit const std::span<const OperationKind> basic_operations = kinds;

} // namespace bench

// What shows whether a kernel scales: to many cores, with `measure --in-steps-of`, and to many threads.
#include "test/bench/programs/operations.h"
#include "test/bench/programs/window.h"

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>
#include <vector>

namespace bench {
namespace {

constexpr size_t page_size = 4096;

long futex(std::atomic<unsigned>& word, int operation, unsigned value)
{
    const long result = syscall(SYS_futex, &word, operation | FUTEX_PRIVATE_FLAG, value, nullptr);
    require(result >= 0 || errno == EAGAIN, "futex");
    return result;
}

char* reserve(size_t size)
{
    void* const start =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(start != MAP_FAILED && madvise(start, size, MADV_NOHUGEPAGE) == 0, "reserving memory");
    return static_cast<char*>(start);
}

unsigned crowd_size(const Place& place) { return place.arguments[0] ? parse_count(place.arguments[0]) : 0; }

// Threads that sleep, each on a word of its own, until the process ends. Returns their ids.
std::vector<pid_t> start_sleeping_threads(unsigned count)
{
    constexpr size_t stack_size = 32 << 10;
    const auto sleep = [](void* id) -> void* {
        std::atomic<unsigned> word = 0;
        std::atomic_ref(*static_cast<pid_t*>(id)) = gettid();
        for (;;)
            futex(word, FUTEX_WAIT, 0);
    };
    std::vector<pid_t> ids(count);
    char* stack = count > 0 ? reserve(count * stack_size) : nullptr;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    for (pid_t& id : ids) {
        pthread_t thread;
        pthread_attr_setstack(&attributes, std::exchange(stack, stack + stack_size), stack_size);
        errno = pthread_create(&thread, &attributes, sleep, &id);
        require(errno == 0, "pthread_create");
    }
    for (pid_t& id : ids) {
        while (std::atomic_ref(id) == 0)
            sched_yield();
    }
    return ids;
}

// First touches of memory that is never given back, so each takes a frame that its core has not had.
struct Grow : Repeated<Grow> {
    static constexpr size_t size = 16 << 20;
    char* const start = reserve(size);
    size_t touched = 0;

    explicit Grow(const Place&) {}
    void once()
    {
        if (touched == size)
            errx(2, "grow takes at most %zu faults in all", size / page_size);
        static_cast<volatile char*>(start)[std::exchange(touched, touched + page_size)] = 1;
    }
};

// Threads 2N and 2N + 1 each wake the other once. The waker rests until the other is asleep, so that every
// round does the same work however the host runs them. An argument adds so many threads that only sleep.
struct WakeEachOther : Repeated<WakeEachOther> {
    struct alignas(64) Word {
        std::atomic<unsigned> is_awaited;
    };
    static inline Word words[NAGI_MAX_CPUS];
    std::atomic<unsigned>&own, &others;
    const bool sleeps_first;

    explicit WakeEachOther(const Place& place)
        : own(words[place.thread].is_awaited), others(words[place.thread ^ 1].is_awaited),
          sleeps_first(place.thread % 2 == 0)
    {
        if (place.threads % 2)
            errx(2, "wake takes an even number of threads");
        if (place.thread == 1)
            start_sleeping_threads(crowd_size(place));
    }
    void sleep()
    {
        own = 1;
        futex(own, FUTEX_WAIT, 1);
        own = 0;
    }
    void wake()
    {
        do {
            while (others == 0)
                rest_for_a_turn();
            rest_for_a_turn();
            mark<Mark::Work>();
        } while (futex(others, FUTEX_WAKE, 1) == 0);
    }
    void once()
    {
        if (sleeps_first)
            sleep();
        wake();
        if (!sleeps_first)
            sleep();
    }
};

// Processes 2N and 2N + 1 read a page of each other's.
struct ReadPartner : Repeated<ReadPartner> {
    alignas(page_size) static inline std::array<pid_t, page_size / sizeof(pid_t)> shown, copy;
    const pid_t partner;

    explicit ReadPartner(const Place& place) : partner(place.partner)
    {
        if (partner == 0 || place.threads > 1)
            errx(2, "readv-partner takes an even number of processes, of one thread each");
        shown.fill(getpid());
        copy.fill(0);
    }
    void once() const
    {
        const iovec ours{copy.data(), page_size}, theirs{shown.data(), page_size};
        require(process_vm_readv(partner, &ours, 1, &theirs, 1, 0) == page_size, "process_vm_readv");
    }
    void clean_up() override
    {
        if (copy.back() != partner)
            errx(1, "process_vm_readv gave other bytes than the partner's");
    }
};

// So seldom that a shadow on Linux goes to sleep in between, as it must when it shares its CPU with others.
struct WriteSeldom : Repeated<WriteSeldom> {
    const int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);

    explicit WriteSeldom(const Place&) { require(sink >= 0, "/dev/null"); }
    void once() const
    {
        const char byte = 'x';
        require(write(sink, &byte, 1) == 1, "write");
        spin_until([end = now_ns() + 500'000] { return now_ns() >= end; });
    }
};

struct FindById : Repeated<FindById> {
    const std::vector<pid_t> ids;
    size_t next = 0;

    explicit FindById(const Place& place) : ids(start_sleeping_threads(crowd_size(place)))
    {
        if (ids.empty())
            errx(2, "find takes the number of threads");
    }
    void once()
    {
        constexpr size_t prime_stride = 7919;
        cpu_set_t cpus;
        next = (next + prime_stride) % ids.size();
        require(sched_getaffinity(ids[next], sizeof cpus, &cpus) == 0, "sched_getaffinity");
    }
};

// The argument says which living child each new one is.
struct ForkAmongChildren : Repeated<ForkAmongChildren> {
    std::vector<pid_t> sleepers;

    explicit ForkAmongChildren(const Place& place)
    {
        while (sleepers.size() + 1 < crowd_size(place)) {
            const pid_t child = fork();
            require(child >= 0, "fork");
            if (child == 0) {
                prctl(PR_SET_PDEATHSIG, SIGKILL);
                for (std::atomic<unsigned> word = 0;;)
                    futex(word, FUTEX_WAIT, 0);
            }
            sleepers.push_back(child);
        }
    }
    ~ForkAmongChildren() override
    {
        for (const pid_t child : sleepers) {
            kill(child, SIGKILL);
            waitpid(child, nullptr, 0);
        }
    }
    static void once()
    {
        const pid_t child = fork();
        if (child == 0)
            _exit(0);
        require(child > 0 && waitpid(child, nullptr, 0) == child, "fork and wait");
    }
};

constexpr OperationKind kinds[] = {
    {"grow", make<Grow>},
    {"wake", make<WakeEachOther>},
    {"readv-partner", make<ReadPartner>},
    {"write-seldom", make<WriteSeldom>},
    {"find", make<FindById>},
    {"fork-among", make<ForkAmongChildren>},
};

} // namespace

constinit const std::span<const OperationKind> node_operations = kinds;

} // namespace bench

// New threads and processes, and the memory that processes share.
#include "test/bench/programs/operations.h"
#include "test/bench/programs/window.h"

#include <cerrno>
#include <err.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace bench {
namespace {

void await_success(pid_t child, const char* name)
{
    int status;
    require(waitpid(child, &status, 0) == child, "waitpid");
    if (status != 0)
        errx(1, "%s ended with wait status %#x", name, status);
}

struct CreateAndJoin : Repeated<CreateAndJoin> {
    explicit CreateAndJoin(const Place&) {}
    static void* do_nothing(void*) { return nullptr; }
    void once()
    {
        pthread_t thread;
        errno = pthread_create(&thread, nullptr, do_nothing, nullptr);
        require(errno == 0 && pthread_join(thread, nullptr) == 0, "pthread_create");
    }
};

struct SpawnAndWait : Repeated<SpawnAndWait> {
    char** const command;

    explicit SpawnAndWait(const Place& place) : command(place.arguments)
    {
        if (!command[0])
            errx(2, "spawn takes a program's path and its arguments");
    }
    void once()
    {
        pid_t child;
        errno = posix_spawn(&child, command[0], nullptr, nullptr, command, environ);
        require(errno == 0, command[0]);
        await_success(child, command[0]);
    }
};

struct ForkAndWait : Repeated<ForkAndWait> {
    explicit ForkAndWait(const Place&) {}
    void once()
    {
        const pid_t child = fork();
        require(child >= 0, "fork");
        if (child == 0)
            _exit(0);
        await_success(child, "a child");
    }
};

// Writes to each page of a new shared segment. An operation is one MiB of it.
struct TouchSegment : Operation {
    volatile char* start = nullptr;
    size_t size = 0;

    explicit TouchSegment(const Place&) {}
    unsigned count_to_rehearse(unsigned) const override { return 1; }
    void prepare(unsigned count) override
    {
        size = size_t{count} << 20;
        void* segment = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        require(segment != MAP_FAILED, "mmap");
        start = static_cast<char*>(segment);
    }
    void touch(char value)
    {
        for (size_t offset = 0; offset < size; offset += 4096)
            start[offset] = value;
    }
    void run(unsigned) override { touch(1); }
    void clean_up() override { require(munmap(const_cast<char*>(start), size) == 0, "munmap"); }
};

// The parent has filled the segment. Its child waits on a pipe, so that neither fork nor exit is measured.
template <bool writes> struct TouchSegmentInChild : TouchSegment {
    int to_child[2], to_parent[2];
    pid_t child = 0;

    explicit TouchSegmentInChild(const Place& place) : TouchSegment(place)
    {
        require(pipe(to_child) == 0 && pipe(to_parent) == 0, "pipe");
    }
    static void tell(const int* pipe) { require(write(pipe[1], "", 1) == 1, "write"); }
    static void await(const int* pipe)
    {
        char byte;
        require(read(pipe[0], &byte, 1) == 1, "read");
    }
    bool is_filled() const
    {
        size_t offset = 0;
        while (offset < size && start[offset] == 1)
            offset += 4096;
        return offset == size;
    }
    [[noreturn]] void be_child()
    {
        tell(to_parent);
        await(to_child);
        if (writes)
            touch(2);
        const bool is_right = writes || is_filled();
        tell(to_parent);
        await(to_child);
        _exit(!is_right);
    }
    void prepare(unsigned count) override
    {
        TouchSegment::prepare(count);
        touch(1);
        child = fork();
        require(child >= 0, "fork");
        if (child == 0)
            be_child();
        await(to_parent);
    }
    void run(unsigned) override
    {
        tell(to_child);
        await(to_parent);
    }
    void clean_up() override
    {
        tell(to_child);
        await_success(child, "the child");
        if (start[size - 4096] != (writes ? 2 : 1))
            errx(1, "the segment is not shared");
        TouchSegment::clean_up();
    }
};

constexpr OperationKind kinds[] = {
    {"thread", make<CreateAndJoin>},
    {"spawn", make<SpawnAndWait>},
    {"fork", make<ForkAndWait>},
    {"segment", make<TouchSegment>},
    {"segment-child-reads", make<TouchSegmentInChild<false>>},
    {"segment-child-writes", make<TouchSegmentInChild<true>>},
};

} // namespace

constinit const std::span<const OperationKind> process_operations = kinds;

} // namespace bench

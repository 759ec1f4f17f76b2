// What most cases need. A case's process is short-lived, so nothing here is ever freed.
#pragma once

#include "ihk/abi/page.h"
#include "test/guest/behaviour/harness.h"
#include "test/guest/this/cpu.h"

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fcntl.h>
#include <initializer_list>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <type_traits>
#include <unistd.h>

constexpr size_t KiB = 1024, MiB = KiB * KiB, GiB = KiB * MiB, large_page = 2 * MiB;
// One program serves each size of page that the CPU has, so an array needs these two.
constexpr size_t least_page = 4 * KiB, most_page = NAGI_MOST_PAGE_SIZE;
inline const size_t page = NAGI_PAGE_SIZE;
constexpr long millisecond = 1'000'000, second = 1000 * millisecond;
constexpr int read_write = PROT_READ | PROT_WRITE, anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
constexpr int of_2_mib = 21 << MAP_HUGE_SHIFT; // With 64 KiB pages, the usual huge page is far larger.

constexpr uid_t nobody = 65534;

using Counter = std::atomic<int>;

char* text(const char* format, ...) __attribute__((format(printf, 1, 2)));
long setting(const char* variable, long fallback);
bool on_lwk();
bool linux_is_at_least(int major, int minor);

// Time, in nanoseconds
long now(clockid_t clock = CLOCK_MONOTONIC);
timespec as_timespec(long time);
void nap(long time = 5 * millisecond);
void burn(long cpu_time);
[[noreturn]] void spin();
[[noreturn]] void idle();

// The case's time limit bounds the wait.
#define AWAIT(condition)                                                                                     \
    while (!(condition))                                                                                     \
    nap(millisecond)

// Processes and threads
template <class Body> pid_t spawn(Body body)
{
    const pid_t child = OK(fork());
    if (!child) {
        body();
        _exit(0);
    }
    return child;
}

template <class Body> [[nodiscard]] pthread_t start(Body body, const pthread_attr_t* attributes = nullptr)
{
    void* copy = memcpy(malloc(sizeof body), static_cast<void*>(&body), sizeof body);
    const auto run = [](void* stored) -> void* {
        (*static_cast<Body*>(stored))();
        return nullptr;
    };
    pthread_t thread;
    EQ(pthread_create(&thread, attributes, run, copy), 0);
    return thread;
}

void* join(pthread_t thread);

// A thread that nobody joins outlives the case's frame, so it may capture nothing: it gets copies.
template <class Body, class... Values> void leave_running(Body body, Values... values)
{
    static_assert(std::is_empty_v<Body>);
    (void)start([=] { body(values...); });
}

// Runs body(0) to body(count - 1) in as many threads, and waits for them.
template <class Body> void in_threads(int count, Body body)
{
    auto* threads = static_cast<pthread_t*>(calloc(count, sizeof(pthread_t)));
    for (int i = 0; i < count; i++)
        threads[i] = start([&body, i] { body(i); });
    for (int i = 0; i < count; i++)
        join(threads[i]);
    free(threads);
}

[[noreturn]] void exec_role(const char* role, const char* argument = nullptr);
// Runs a set-user-ID copy of this program, which Linux runs even if the LWK runs this one.
[[noreturn]] void exec_role_on_linux(const char* role, const char* argument = nullptr);
void copy_self(const char* name);
void set_limit(int resource, rlim_t soft);
// Root becomes nobody, so that limits and permissions bind.
void drop_privileges();
void need_root();

// CPUs
cpu_set_t allowed_cpus(pid_t thread = 0);
// The index-th CPU that the program was started with, counted round and round.
int cpu_at(int index);
void pin(int cpu, pid_t thread = 0);
void need_two_cpus();

// Signals
sigset_t set_of(std::initializer_list<int> signals);
void block(std::initializer_list<int> signals);
void unblock(std::initializer_list<int> signals);
bool is_blocked(int signal);
void handle(int signal, void (*handler)(int), int flags = 0);
void handle(int signal, void (*handler)(int, siginfo_t*, void*), int flags = 0);
// Counts the signal in caught[], and keeps its details in last_signal.
void count_signal(int signal, int flags = 0);
extern Counter caught[NSIG];
extern siginfo_t last_signal;

// These return the signal that the action raised, or 0, and keep its details in last_signal.
int fault_of(void (*action)(void*), void* argument = nullptr);
int read_fault(const void* address);
int write_fault(void* address); // Stores the byte that is there.

// Memory
char* map(size_t size, int rights = read_write, int flags = anonymous, int file = -1, off_t offset = 0);
char* map_at(void* address, size_t size, int rights = read_write, int flags = anonymous, int file = -1);
char* map_aligned(size_t size); // To a large page, with nothing mapped just after it.
template <class T> T* shared()
{
    return reinterpret_cast<T*>(map(sizeof(T), read_write, MAP_SHARED | MAP_ANON));
}
// Makes a function that returns `result`, and has the instruction caches see it.
void write_code(void* place, uint8_t result = 0);
void run_code(void* place);
void touch(char* memory, size_t size);
size_t resident_pages(char* memory, size_t size);

// A pattern of 64-bit words that count up. A part `offset` bytes in has the seed `seed + offset`.
void fill(void* memory, size_t size, uint64_t seed);
void check_words(Place place, const void* memory, size_t size, uint64_t seed, uint64_t step);
#define HOLDS(memory, size, seed) check_words(HERE(#memory), memory, size, seed, sizeof(uint64_t))
#define IS_ZERO(memory, size) check_words(HERE(#memory), memory, size, 0, 0)

// Files
struct Pipe {
    Pipe();
    void send(char byte = 0) const;
    char receive() const;
    int reader, writer;
};

// Open for reading and writing, and filled with the pattern.
int make_file(const char* name, size_t size, uint64_t seed);
void write_file(const char* name, const char* content, mode_t mode = 0644);
char* read_all(int file, size_t* size = nullptr);
char* read_file(const char* name, size_t* size = nullptr);
char* link_target(const char* name);
// What follows the label and its blanks, on the first line that starts with it.
const char* after(const char* content, const char* label);
long number_in(const char* file, const char* label);

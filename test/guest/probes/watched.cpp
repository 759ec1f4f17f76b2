// Programs for monitors and profilers to look at. usage: watched compute|wait|profile|profile-threads
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string_view>

namespace {

constexpr size_t mebibyte = 1 << 20;

volatile unsigned long sink;

char* map(size_t size, int flags = MAP_PRIVATE | MAP_ANONYMOUS, int file = -1)
{
    void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, file, 0);
    if (memory == MAP_FAILED)
        std::abort();
    return static_cast<char*>(memory);
}

pthread_t start(void* (*work)(void*), const char* name)
{
    pthread_t thread{};
    if (pthread_create(&thread, nullptr, work, nullptr) != 0)
        std::abort();
    pthread_setname_np(thread, name);
    return thread;
}

void* spin(void*)
{
    for (;;)
        sink = sink + 1;
}

void* sleep_long(void*)
{
    sleep(3600);
    std::abort();
}

void* end_with_input(void*)
{
    std::puts("computing");
    std::fflush(stdout);
    while (std::getchar() != EOF) {
    }
    std::exit(0);
}

// It has 64 MiB, half of which Linux has written, and its peak was 96. Two of its four threads compute.
void compute()
{
    char* const kept = map(64 * mebibyte);
    char* const passing = map(32 * mebibyte);
    std::memset(kept, 1, 64 * mebibyte);
    std::memset(passing, 1, 32 * mebibyte);
    usleep(600'000); // So that Linux has been told of them before it sees any.
    if (read(open("/dev/zero", O_RDONLY), kept, 32 * mebibyte) != 32 * mebibyte)
        std::abort();
    munmap(passing, 32 * mebibyte);
    start(spin, "spinner");
    start(sleep_long, "sleeper");
    start(end_with_input, "reader");
    spin(nullptr);
}

[[gnu::noinline]] void log_steps(FILE* log)
{
    for (int step = 0; step < 3000; step++) {
        std::fputs("one more step\n", log);
        std::fflush(log); // Waits to write.
    }
}

[[gnu::noinline]] void touch_backwards(const char* path)
{
    constexpr size_t size = 16 * mebibyte;
    const int file = open(path, O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, size) != 0)
        std::abort();
    volatile char* const pages = map(size, MAP_SHARED, file);
    for (size_t end = size; end > 0; end -= 8192)
        pages[end - 1] = 1; // Waits for a page.
}

void* wait_for_linux(void*)
{
    log_steps(std::fopen("steps.log", "w"));
    touch_backwards("pages.dat");
    return nullptr;
}

long cpu_milliseconds()
{
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

// By the thread's own clock, so that the shares hold however busy an emulator's host is.
[[gnu::always_inline]] inline void burn(long milliseconds)
{
    for (const long end = cpu_milliseconds() + milliseconds; cpu_milliseconds() < end;) {
        unsigned long value = sink;
        for (int round = 0; round < 1'000'000; round++)
            value = value * value + round;
        sink = value;
    }
}

} // namespace

extern "C" {
[[gnu::noinline]] void hot() { burn(2400); }
[[gnu::noinline]] void warm() { burn(1200); }
[[gnu::noinline]] void cool() { burn(400); }
}

namespace {

void* warm_and_cool(void*)
{
    warm();
    cool();
    return nullptr;
}

} // namespace

int main(int count, char** words)
{
    const std::string_view mode = count == 2 ? words[1] : "";
    if (mode == "compute") {
        compute();
    } else if (mode == "wait") {
        pthread_join(start(wait_for_linux, "waiter"), nullptr);
    } else if (mode == "profile") {
        hot();
        warm_and_cool(nullptr);
    } else if (mode == "profile-threads") {
        const pthread_t other = start(warm_and_cool, "other");
        hot();
        pthread_join(other, nullptr);
    } else {
        return 2;
    }
}

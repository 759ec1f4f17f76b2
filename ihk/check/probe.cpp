// The program that `mcreboot.sh --check` runs on both kernels. It prints one word.
//
//   loop CPU      the nanoseconds of a fixed loop there, at best
//   sleep NS      the nanoseconds that such a sleep took
//   direct FILE   whether direct I/O reads what buffered I/O does: same, different or unsupported
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <string>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::nanoseconds;

// Each step needs the one before, so the time follows the frequency alone. A governor may take a good
// part of the rounds to raise that.
long time_loop()
{
    nanoseconds best = nanoseconds::max();
    for (int round = 0; round < 40; round++) {
        const auto start = Clock::now();
        uint64_t value = 1;
        for (int step = 0; step < 2'000'000; step++) {
            value = value * value + 3;
            asm volatile("" : "+r"(value));
        }
        best = std::min<nanoseconds>(best, Clock::now() - start);
    }
    return best.count();
}

long time_sleep(nanoseconds span)
{
    const auto start = Clock::now();
    std::this_thread::sleep_for(span);
    return nanoseconds(Clock::now() - start).count();
}

const char* compare_direct_read(const char* path)
{
    alignas(4096) static std::array<char, 256 << 10> direct, buffered;
    const ssize_t size = read(open(path, O_RDONLY | O_DIRECT), direct.data(), direct.size());
    if (size < 0 && (errno == EINVAL || errno == EBADF))
        return "unsupported";
    return size > 0 && read(open(path, O_RDONLY), buffered.data(), size) == size && direct == buffered
               ? "same"
               : "different";
}

bool move_to(int cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    return sched_setaffinity(0, sizeof only, &only) == 0;
}

} // namespace

int main(int argc, char** argv)
{
    const std::string task = argc == 3 ? argv[1] : "";
    const long number = argc == 3 ? std::strtol(argv[2], nullptr, 10) : 0;
    if (task == "loop" && move_to(static_cast<int>(number)))
        return std::printf("%ld\n", time_loop()) < 0;
    if (task == "sleep")
        return std::printf("%ld\n", time_sleep(nanoseconds(number))) < 0;
    if (task == "direct")
        return std::puts(compare_direct_read(argv[2])) < 0;
    std::fputs(task == "loop" ? "cannot run on that CPU\n" : "this is a part of mcreboot.sh --check\n",
               stderr);
    return 1;
}

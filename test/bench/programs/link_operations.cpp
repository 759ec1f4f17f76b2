// What should take little or nothing across a card's link.
#include "test/bench/programs/operations.h"
#include "test/bench/programs/window.h"

#include <ctime>
#include <fcntl.h>
#include <sys/time.h>
#include <unistd.h>

namespace bench {
namespace {

// Computes for a millisecond, on pages that came from the program's file.
struct UseOwnData : Repeated<UseOwnData> {
    static constexpr size_t count = 8192;
    static constexpr uint64_t constants[count] = {1};
    static inline volatile uint64_t variables[count] = {1};

    explicit UseOwnData(const Place&) {}
    void once()
    {
        const uint64_t deadline = now_ns() + millisecond;
        do {
            timeval now;
            gettimeofday(&now, nullptr);
            const uint64_t stamp = now.tv_usec + time(nullptr);
            for (size_t i = 0; i < count; i++)
                variables[i] = variables[i] + constants[(i + stamp) % count];
        } while (now_ns() < deadline);
    }
};

// It goes all the way to the proxy, and names no memory.
struct Seek : Repeated<Seek> {
    const int file = open("/dev/null", O_RDONLY | O_CLOEXEC);

    explicit Seek(const Place&) { require(file >= 0, "/dev/null"); }
    void once() { require(lseek(file, 0, SEEK_SET) == 0, "lseek"); }
};

constexpr OperationKind kinds[] = {
    {"own-data", make<UseOwnData>},
    {"seek", make<Seek>},
};

} // namespace

constinit const std::span<const OperationKind> link_operations = kinds;

} // namespace bench

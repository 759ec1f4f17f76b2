#pragma once

#include <cstdint>

namespace nagi::llc {

struct Range {
    uintptr_t start = 0;
    uintptr_t end = 0;

    uintptr_t size() const { return end - start; }
    bool contains(Range other) const { return start <= other.start && other.end <= end; }
};

inline Range range_of(const void* start, uintptr_t size)
{
    return {reinterpret_cast<uintptr_t>(start), reinterpret_cast<uintptr_t>(start) + size};
}

// What this process has mapped over a range.
struct Mappings {
    // Throws EFAULT unless all of it can be read.
    static Mappings over(Range range);

    Range whole; // From the start of the first mapping to the end of the last
    bool writable = true;
    bool shared = false;
};

// Whether the range lies in the program or in a library, which then stays loaded.
bool make_permanent(Range range);

} // namespace nagi::llc

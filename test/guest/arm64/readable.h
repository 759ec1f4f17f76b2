// A counter that the program reads without a call.
#pragma once

#include "test/guest/behaviour/samples.h"

// In config1.
constexpr uint64_t wants_64_bits = 1, wants_to_read = 2;

inline uint64_t read_counter(uint64_t index)
{
    if (index == 31)
        return READ_REGISTER("pmccntr_el0");
    WRITE_REGISTER("pmselr_el0", index);
    asm volatile("isb");
    return READ_REGISTER("pmxevcntr_el0");
}

struct Readable {
    explicit Readable(uint64_t config, uint64_t options = 0)
    {
        perf_event_attr wish = hardware(config);
        wish.config1 = options | wants_to_read;
        wish.exclude_kernel = 1;
        event = open_hardware(wish);
        first = reinterpret_cast<perf_event_mmap_page*>(map(page, PROT_READ, MAP_SHARED, event));
    }

    long count() const
    {
        for (;;) {
            const uint32_t version = first->lock, index = first->index;
            CHECK(first->cap_user_rdpmc && index != 0);
            const unsigned unused = 64 - first->pmc_width;
            const long count =
                first->offset + (static_cast<long>(read_counter(index - 1) << unused) >> unused);
            if (first->lock == version)
                return count;
        }
    }

    int event;
    const volatile perf_event_mmap_page* first;
};

inline void allow_reading(bool is_allowed)
{
    need_root();
    OK(close(open_cycles()));
    write_file("/proc/sys/kernel/perf_user_access", is_allowed ? "1" : "0");
}

// What the cases that sample share.
#pragma once

#include "test/guest/behaviour/events.h"

extern const char start_of_spinning[] asm("__start_spinning"), end_of_spinning[] asm("__stop_spinning");

constexpr long clock_period = 2 * millisecond;
constexpr size_t ring_size = 256 * KiB;

// A leaf may have no frame unless it asks, and a call chain would then skip its caller.
[[gnu::section("spinning"), maybe_unused]] static void spin_a_little()
{
    asm volatile("" : : "r"(__builtin_frame_address(0)));
    for (int i = 0; i < 1'000'000; i++)
        asm volatile("");
}

[[gnu::section("spinning"), maybe_unused]] static void call_spinner() { spin_a_little(); }

inline bool is_in_spinner(uint64_t address)
{
    return address >= reinterpret_cast<uint64_t>(start_of_spinning) &&
           address < reinterpret_cast<uint64_t>(end_of_spinning);
}

inline perf_event_attr sampler(uint64_t fields, uint64_t config = PERF_COUNT_SW_TASK_CLOCK,
                               long every = clock_period)
{
    perf_event_attr wish = software(config);
    wish.sample_period = every;
    wish.sample_type = fields;
    wish.exclude_kernel = 1;
    return wish;
}

// No case fills it.
class Ring {
public:
    explicit Ring(int event) : start_(map(page + ring_size, read_write, MAP_SHARED, event)) {}

    // The visitor gets each sample's words.
    template <class Visit> long each_sample(Visit visit) const
    {
        const uint64_t end =
            __atomic_load_n(&reinterpret_cast<perf_event_mmap_page*>(start_)->data_head, __ATOMIC_ACQUIRE);
        long count = 0;
        for (const char* at = start_ + page; at < start_ + page + end;) {
            const auto* header = reinterpret_cast<const perf_event_header*>(at);
            if (header->type == PERF_RECORD_SAMPLE) {
                // On Linux a counter's interrupt may come when the thread has entered the kernel.
                CHECK((header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER || !on_lwk());
                visit(reinterpret_cast<const uint64_t*>(header + 1));
                count++;
            }
            at += header->size;
        }
        return count;
    }

    long samples() const
    {
        return each_sample([](const uint64_t*) {});
    }

private:
    char* start_;
};

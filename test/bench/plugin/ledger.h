// What has crossed the link, by the instruction that made it cross. The marks run on one machine and the
// traffic comes from two, so both QEMUs map the ledger from one file, and neither ever waits for the other.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstdio>

namespace bench {

struct Origin {
    bool on_card;
    unsigned cpu;
    uint64_t code;
    uint64_t entrance; // See entrances.h.
};

struct Tally {
    std::atomic<uint64_t> reads, bytes_read, writes, bytes_written, doorbells;
};

// All zeros at first.
class Ledger {
public:
    static Ledger& map(const char* path);

    void open_window() { open_windows_++; }
    bool close_last_window() { return --open_windows_ == 0; }
    bool is_open() const { return open_windows_.load(std::memory_order_relaxed) > 0; }

    Tally& tally_of(Origin origin);

    // Writes the tallies since the last call, as one line with a JSON array.
    void settle(FILE* log);

private:
    static constexpr unsigned size_bits = 14;

    struct Entry {
        std::atomic<uint64_t> key; // A hash of the origin.
        Origin origin;
        Tally tally;
    };

    std::atomic<unsigned> open_windows_;
    Entry entries_[1 << size_bits];
};

} // namespace bench

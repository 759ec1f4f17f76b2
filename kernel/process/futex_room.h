#pragma once

#include "kernel/frames/frames.h"
#include "kernel/process/futex_table.h"

namespace nagi {

class Thread;

// The memory of one FutexTable. It keeps several buckets for each thread, so that words seldom share one.
class FutexRoom {
public:
    using Table = FutexTable<Thread>;

    FutexRoom() = default;
    FutexRoom(const FutexRoom&) = delete;
    ~FutexRoom() { frames::give_all(frames_); }

    // Returns the bytes that it took. Without memory the table stays as it is, and is only slower.
    size_t fit(Table& table, size_t threads);

private:
    // The smallest size fills a page.
    static constexpr unsigned least_bits = page_shift - 6, more_bits = 3, most_bits = 15;

    std::array<Table::Size, 1 + (most_bits - least_bits + more_bits - 1) / more_bits> sizes_{};
    Table::Bucket* first_page_ = nullptr; // The whole directory of the smallest size.
    size_t sizes_used_ = 0;
    FrameList frames_;
};

} // namespace nagi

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
    static constexpr std::array<unsigned, 4> bits_of_sizes{6, 9, 12, 15};

    std::array<Table::Size, bits_of_sizes.size()> sizes_{};
    Table::Bucket* first_page_ = nullptr; // The whole directory of the smallest size.
    size_t sizes_used_ = 0;
    FrameList frames_;
};

} // namespace nagi

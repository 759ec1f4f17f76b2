#include "kernel/process/futex_room.h"

namespace nagi {
namespace {

constexpr size_t least_buckets_per_thread = 8;

template <class T> T* take_page(FrameList& taken)
{
    auto frame = frames::take_for_kernel();
    if (!frame)
        return nullptr;
    Frame& own = *frame.take().release();
    taken.push(own);
    return own.data<T>();
}

} // namespace

size_t FutexRoom::fit(Table& table, size_t threads)
{
    static_assert(Table::buckets_per_page == 1 << least_bits &&
                  (size_t{1} << most_bits) / Table::buckets_per_page * sizeof(void*) <= page_size);
    if (threads == 1 || threads * least_buckets_per_thread <= table.bucket_count() ||
        sizes_used_ == sizes_.size())
        return 0;
    const unsigned bits = std::min<unsigned>(least_bits + sizes_used_ * more_bits, most_bits);
    const size_t pages = (size_t{1} << bits) / Table::buckets_per_page;
    FrameList taken;
    Table::Bucket** const directory = pages == 1 ? &first_page_ : take_page<Table::Bucket*>(taken);
    for (size_t page = 0; page < pages; page++) {
        if (!directory || !(directory[page] = take_page<Table::Bucket>(taken))) {
            frames::give_all(taken);
            return 0;
        }
    }
    table.grow(sizes_[sizes_used_++] = {directory, bits});
    size_t bytes = 0;
    for (; !taken.empty(); bytes += page_size)
        frames_.push(taken.pop());
    return bytes;
}

} // namespace nagi

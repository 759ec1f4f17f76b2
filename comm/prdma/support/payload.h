// A buffer as MPI describes it, and the plain bytes that LLC moves for it.
#pragma once

#include <cstddef>
#include <vector>

#include "comm/prdma/support/library.h"

namespace prdma {

using Bytes = std::vector<std::byte>;

#if MPI_VERSION >= 4
using Count = MPI_Count;
#else
using Count = int;
#endif

struct Buffer {
    void* start;
    Count count;
    MPI_Datatype type;

    // Whether MPI would take it. The others here need that.
    bool is_valid() const { return count >= 0 && type != MPI_DATATYPE_NULL; }
    size_t size() const;
    void pack(void* to) const;
    Bytes packed() const;
    // `size` may be less than the buffer's.
    void unpack(const void* from, size_t size) const;
};

// The count and type for any number of bytes, which an int alone cannot give.
class ByteRun {
public:
    explicit ByteRun(size_t size);
    ByteRun(const ByteRun&) = delete;
    ~ByteRun();

    int count = 1;
    MPI_Datatype type = MPI_PACKED;
};

// The buffer of a persistent request. One with gaps travels through a packed copy.
class Payload {
public:
    Payload() = default;
    explicit Payload(const Buffer& buffer);
    Payload(const Payload&) = delete;
    ~Payload();

    const Buffer& buffer() const { return buffer_; }
    size_t size() const { return size_; }

    void* room_to_receive() { return has_gaps_ ? staging() : buffer_.start; }
    void* bytes_to_send()
    {
        if (has_gaps_)
            buffer_.pack(staging());
        return room_to_receive();
    }
    void received(size_t size)
    {
        if (has_gaps_)
            buffer_.unpack(staging_.data(), size);
    }

private:
    void* staging();

    Buffer buffer_{};
    size_t size_ = 0;
    bool has_gaps_ = false;
    bool owns_type_ = false;
    Bytes staging_;
};

} // namespace prdma

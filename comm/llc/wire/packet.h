// What peers send each other. Packets from one peer arrive once and in order. Peers trust each other.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>

#include "comm/llc/wire/key.h"

namespace nagi::llc {

using Bytes = std::span<const std::byte>;

enum class Kind : uint8_t {
    // Kind      The header's word          What follows it
    None,
    Eager,    // The tag                    The data
    Offer,    // The tag                    Loan: get the message from here
    Confirm,  // Who awaits the answer      The header and the data of an Eager
    Assist,   // The same                   Assistance
    Write,    // The same                   Spot, and the data
    Read,     // The same                   Spot
    Atomic,   // The same                   Spot and AtomicOperation
    Answer,   // The same                   Any data. The mark is the result
    Declare,  // The tag                    Loan: a transfer's buffer, and its name
    Rekey,    // The name of the receive    Key
    Ready,    // The same
    Revoke,   // The same                   Takes back Ready
    Retire,   // The same                   The receive has been freed
    Deliver,  // The same                   Delivery, and any data that was not put
    Orphan,   // The same                   The send has been freed
    Ping,     //
    Obituary, // A rank that has died
    Goodbye,
};

// Tags of different spaces never match.
enum class Space : uint8_t { User, Collective };
inline constexpr size_t space_count = 2;

struct Header {
    Kind kind;
    Space space = Space::User;
    uint16_t size = 0; // Of what follows
    uint32_t mark = 0;
    uint64_t word = 0;
};
static_assert(sizeof(Header) == 16);

struct Loan {
    uint64_t name;
    Key key;
};

// "Put this part of the message that you offered."
struct Assistance {
    uint64_t from;
    Key to;
};

struct Spot {
    uint64_t address;
    uint64_t secret;
    uint32_t slot;
    uint32_t size;
};

struct AtomicOperation {
    uint64_t op;
    uint64_t operand;
    uint64_t expected;
};

struct Delivery {
    uint64_t size;
    int64_t result;
};

inline constexpr size_t max_data = LLC_EAGER_SIZE;
inline constexpr size_t max_packet = max_data + 128;

template <class Fields> Bytes bytes_of(const Fields& fields) { return std::as_bytes(std::span(&fields, 1)); }

// Takes fields off the front.
template <class Fields> Fields take(Bytes& bytes)
{
    Fields fields;
    std::memcpy(&fields, bytes.data(), sizeof fields);
    bytes = bytes.subspan(sizeof fields);
    return fields;
}

// A call of memcpy() would take longer than to copy a word or two.
inline void copy(void* to, Bytes from)
{
    std::byte* const start = static_cast<std::byte*>(to);
    const size_t size = from.size();
    if (size - 8 <= 8) {
        std::memcpy(start, from.data(), 8);
        std::memcpy(start + size - 8, from.data() + size - 8, 8);
    } else if (size != 0) {
        std::memcpy(start, from.data(), size);
    }
}

// On its way out. The transport sets the header's size.
struct Packet {
    Header header;
    Bytes fields{};
    Bytes data{};

    size_t size() const { return fields.size() + data.size(); }

    void write_body(std::byte* to) const
    {
        copy(to, fields);
        copy(to + fields.size(), data);
    }
};

} // namespace nagi::llc

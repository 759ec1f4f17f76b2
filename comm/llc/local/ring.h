// Packets from one process to another, in memory that they share.
#pragma once

#include <atomic>

#include "comm/llc/support/card.h"
#include "comm/llc/support/system.h"
#include "comm/llc/wire/packet.h"
#include "tools/cache_line.h"

namespace nagi::llc {

inline constexpr size_t cache_line = 64;
using arch::longest_cache_line;

// A packet starts on a cache line, and one that starts near the end runs on into the margin. The reader
// polls the first half of the next header, which is 0 until the packet is whole.
struct Ring {
    static constexpr size_t capacity = 32768;

    struct Front {
        Kind kind;
        Space space;
        uint16_t size;
        uint32_t mark;
    };

    struct Start {
        std::atomic<uint64_t> front;
        uint64_t word;
    };

    static size_t room_for(size_t size)
    {
        return (sizeof(Start) + size + cache_line - 1) & ~(cache_line - 1);
    }
    Start& at(uint64_t position) { return *reinterpret_cast<Start*>(bytes + position % capacity); }
    static std::byte* body(Start& start) { return reinterpret_cast<std::byte*>(&start + 1); }

    alignas(cache_line) std::atomic<uint64_t> consumed;
    alignas(2 * cache_line) alignas(longest_cache_line) std::byte bytes[capacity + max_packet];
};

class RingWriter {
public:
    RingWriter() = default;
    explicit RingWriter(Mapped<Ring> ring) : ring_(std::move(ring)) {}
    explicit operator bool() const { return ring_ != nullptr; }

    // False if the ring is full, if there is none, and on a card.
    bool try_write(const Packet& packet)
    {
        const uint64_t next = position_ + Ring::room_for(packet.size());
        if (next >= limit_ && next >= refresh_limit()) [[unlikely]]
            return false;
        Ring::Start& start = advance(next);
        start.word = packet.header.word;
        packet.write_body(Ring::body(start));
        publish(start, packet);
        return true;
    }

    // Three stores, whatever the size.
    bool try_write_from_card(const Packet& packet)
    {
        const uint64_t next = position_ + Ring::room_for(packet.size());
        if (!ring_ || next >= read_limit())
            return false;
        std::array<std::byte, max_packet> rest;
        copy(rest.data(), bytes_of(packet.header.word));
        packet.write_body(rest.data() + sizeof packet.header.word);
        Ring::Start& start = advance(next);
        copy_to_host(&start.word, Bytes(rest).first(sizeof start.word + packet.size()));
        publish(start, packet);
        return true;
    }

private:
    uint64_t read_limit() const { return ring_->consumed.load(std::memory_order_acquire) + Ring::capacity; }
    uint64_t refresh_limit() { return limit_ = ring_ && !is_on_card ? read_limit() : 0; }

    Ring::Start& advance(uint64_t next)
    {
        Ring::Start& start = ring_->at(position_);
        ring_->at(next).front.store(0, std::memory_order_relaxed);
        position_ = next;
        return start;
    }

    static void publish(Ring::Start& start, const Packet& packet)
    {
        const Header& header = packet.header;
        const Ring::Front front{header.kind, header.space, static_cast<uint16_t>(packet.size()), header.mark};
        // Pairs with the acquire in RingReader::read().
        start.front.store(std::bit_cast<uint64_t>(front), std::memory_order_release);
    }

    Mapped<Ring> ring_;
    uint64_t position_ = 0;
    uint64_t limit_ = 0;
};

class RingReader {
public:
    RingReader() = default;
    explicit RingReader(Mapped<Ring> ring) : ring_(std::move(ring)) {}
    explicit operator bool() const { return ring_ != nullptr; }

    // Its memory would stay in the owner's file.
    void discard()
    {
        if (ring_)
            madvise(ring_.get(), sizeof(Ring), MADV_REMOVE);
        ring_.reset();
    }

    // Gives the next packet to `handle(Header, Bytes)`, if there is one.
    template <class Handle> bool read(Handle handle)
    {
        Ring::Start& start = ring_->at(position_);
        const uint64_t word = start.front.load(std::memory_order_acquire);
        if (word == 0)
            return false;
        const auto front = std::bit_cast<Ring::Front>(word);
        position_ += Ring::room_for(front.size);
        handle(Header{front.kind, front.space, front.size, front.mark, start.word},
               Bytes(Ring::body(start), front.size));
        ring_->consumed.store(position_, std::memory_order_release);
        return true;
    }

private:
    Mapped<Ring> ring_;
    uint64_t position_ = 0;
};

} // namespace nagi::llc

// A core's generator of random bytes. No program's memory holds any of it, so fork copies nothing.
#pragma once

#include <cstring>
#include <span>
#include <utility>

#include "base/atomic.h"
#include "base/chacha.h"
#include "ihk/abi/boot.h"

namespace nagi {

inline void wipe(std::span<std::byte> secret)
{
    std::memset(secret.data(), 0, secret.size());
    asm volatile("" : : "r"(secret.data()) : "memory");
}

// Each batch starts with the key of the next, and bytes are wiped as they go out. So the state tells nothing
// of earlier output.
class Random {
public:
    // Generators with one seed must differ in `stream`.
    void fill(std::span<std::byte> bytes, const nagi_seed& seed, uint32_t stream)
    {
        if (const uint64_t version = load_acquire(seed.version);
            std::exchange(version_, version) != version) {
            for (size_t word = 0; word < std::size(seed.words); word++)
                batch_[0][word] ^= seed.words[word];
            left_ = 0;
        }
        while (!bytes.empty()) {
            if (left_ == 0)
                refill(stream);
            const auto part =
                std::as_writable_bytes(std::span(batch_)).last(left_).first(std::min(left_, bytes.size()));
            std::memcpy(bytes.data(), part.data(), part.size());
            wipe(part);
            left_ -= part.size();
            bytes = bytes.subspan(part.size());
        }
    }

private:
    [[gnu::noinline]] void refill(uint32_t stream)
    {
        chacha::Key key;
        std::memcpy(&key, &batch_, sizeof key);
        for (uint32_t index = 0; index < batch_.size(); index++)
            batch_[index] = chacha::block(key, {index, stream});
        wipe(std::as_writable_bytes(std::span(key)));
        left_ = sizeof batch_ - sizeof key;
    }

    std::array<chacha::Block, 8> batch_{};
    size_t left_ = 0;
    uint64_t version_ = 0;
};

} // namespace nagi

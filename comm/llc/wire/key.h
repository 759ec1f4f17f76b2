#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "comm/llc/include/llc.h"

namespace nagi::llc {

inline constexpr unsigned max_adapters = 4;

// How a peer on another node gets at the memory.
enum class Reach : uint8_t {
    Packets,
    Adapters,
    OwnersPut, // A card's offer that is to go through the host's buffer
};

// Names a region, or a buffer that the library lends to one peer until that answers.
struct Key {
    uint64_t start = 0;
    uint64_t size = 0;
    uint64_t secret = 0; // The owner's slot holds this for as long as the region lasts. A loan has none
    uint16_t slot = 0;
    uint8_t read_only = 0;
    Reach reach = Reach::Packets;
    uint32_t seal = 0;
    std::array<uint32_t, max_adapters> adapter_keys{};

    // An adapter soon gives the key of a region that has ended to another. So each is known there by an
    // address that its secret picks, with the true place within a page of any size.
    uint64_t for_adapters(uint64_t address) const
    {
        return secret == 0 ? address : address + ((secret >> 3 | 1ULL << 62) >> 34 << 34);
    }

    // It tells a damaged key, or another peer's, before an adapter breaks a connection over it.
    uint32_t seal_for(uint64_t owner) const
    {
        Key unsealed = *this;
        unsealed.seal = 0;
        uint64_t sum = owner;
        for (const uint64_t word : std::bit_cast<llc_key>(unsealed).words)
            sum = std::rotl((sum ^ word) * 0x9e3779b97f4a7c15, 29);
        return static_cast<uint32_t>(sum ^ (sum >> 32));
    }
};
static_assert(sizeof(Key) == sizeof(llc_key));

} // namespace nagi::llc

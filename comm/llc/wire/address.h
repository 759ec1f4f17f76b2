#pragma once

#include <array>
#include <cstdint>

#include "comm/llc/include/llc.h"

namespace nagi::llc {

// Rises with each change to what peers send or share. Contexts that differ in it do not connect.
inline constexpr uint32_t wire_version = 2;

using Gid = std::array<uint8_t, 16>;

struct Address {
    uint64_t id;   // Random. To know it is the right to connect
    uint64_t node; // Alike for processes that can see each other in /proc
    uint64_t pid : 22;
    uint64_t lobby_file : 26;
    uint64_t lid : 16;
    uint32_t datagram_queue; // 0 without an adapter
    int32_t rank;            // -1 outside a job
    Gid gid;
};
static_assert(sizeof(Address) == sizeof(llc_address));

} // namespace nagi::llc

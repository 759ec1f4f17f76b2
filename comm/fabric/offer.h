// What the provider offers, and how a libfabric message is laid out as one of LLC's.
#pragma once

#include <llc.h>
#include <rdma/fabric.h>

#include <climits>

namespace nagi::fabric {

// The two highest bits of LLC's tag are the provider's. Remote CQ data travels as the mark.
constexpr uint64_t untagged_bit = uint64_t{1} << 63;
constexpr uint64_t has_data_bit = uint64_t{1} << 62;
constexpr uint64_t tag_bits = has_data_bit - 1;
constexpr size_t data_size = sizeof(llc_status::mark);

constexpr size_t inject_size = LLC_EAGER_SIZE;
constexpr size_t most_injections = 4096; // That wait for room at their peers, each in a copy
constexpr size_t largest_message = SSIZE_MAX;

// Either makes a send wait for word from the peer.
constexpr uint64_t confirming_flags = FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE;

// What an endpoint may have as its default flags.
constexpr uint64_t default_send_flags = FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE | confirming_flags;
constexpr uint64_t default_receive_flags = FI_COMPLETION | confirming_flags;

constexpr bool within(uint64_t bits, uint64_t allowed) { return (bits & ~allowed) == 0; }

// Capabilities that name no direction mean both.
constexpr uint64_t directions_of(uint64_t capabilities)
{
    const uint64_t named = capabilities & (FI_SEND | FI_RECV);
    return named ? named : FI_SEND | FI_RECV;
}

} // namespace nagi::fabric

// How two ranks agree on a lane, which carries the messages of one envelope past MPI.
//
// Both count an envelope's messages from the making of its communicator. The nth send meets the nth receive,
// so they need only agree on the range of numbers that the lane carries. Each end counts its starts in a word
// of its own, where the other can set a flag and learn the count in one atomic step.
//
//   1. The receiver sends an Offer.
//   2. The sender sets `accepted`, and so learns how many receives MPI has. The lane begins after those, and
//      after the messages that MPI has. It sends that number in an Acceptance.
//   3. Before any other kind of send, the sender sets `stopped`. The lane then ends with the last receive
//   that
//      it has been given.
//   4. Before any other kind of receive, or when it sees `stopped`, the receiver sets `closed`. The lane then
//      ends with the last message that it has been given, and the receiver sorts out what is left over.
#pragma once

#include "comm/prdma/support/cell.h"

namespace prdma {

// The most messages that can be under way in a lane.
constexpr uint32_t most_slots = 32;

constexpr uint64_t count_of(uint64_t word) { return word & ((uint64_t{1} << 46) - 1); }

// In the receiver's word. The generation keeps a late sender from the cell's next owner.
constexpr uint64_t accepted = uint64_t{1} << 46;
constexpr uint64_t stopped = uint64_t{1} << 47;
constexpr uint64_t offer_word(uint16_t generation) { return uint64_t{generation} << 48; }

// In the sender's words.
constexpr uint64_t closed = uint64_t{1} << 63;

constexpr uint64_t offer_tag = 0;

struct Offer {
    llc_address address;
    llc_key key;
    uint64_t lane_tag; // LLC's tag for the Acceptance and the transfers
    uint64_t comm;
    int receiver;
    int tag;
    uint64_t posted; // Receives before those that the word counts
    uint32_t slots;
    CellIndex cell;
    uint16_t generation;
};

struct Acceptance {
    llc_key key;
    uint64_t last_of_mpi; // The number of the message before the lane's first
    CellIndex outlet;
    CellIndex lane;
    uint32_t slots;
    CellIndex records[most_slots];
};

} // namespace prdma

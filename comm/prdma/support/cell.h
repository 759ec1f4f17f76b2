// Words in registered memory, through which the two ends of a lane agree while one of them is elsewhere.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "comm/prdma/support/library.h"

namespace prdma {

// What a receiver must know of a message that it fetches without a receive for it.
struct Record {
    uint64_t order;  // Among the messages of an outlet
    uint64_t tokens; // That were sent before it
    uint64_t size;
};

struct Cell {
    std::atomic<uint64_t> word;
    Record record;
};

using CellIndex = uint32_t;

// Returns LLC's result.
int register_cells();
const llc_key& key_of_cells();
size_t free_cells();

// One of this process's cells. There must be a free one.
class OwnCell {
public:
    OwnCell();
    OwnCell(const OwnCell&) = delete;
    OwnCell& operator=(const OwnCell&) = delete;
    ~OwnCell();

    Cell* operator->() const { return cell_; }
    CellIndex index() const;
    // Differs from that of the cell's earlier owners, and is never 0.
    uint16_t generation() const;

private:
    Cell* cell_;
};

// Another process's cells. Its program takes no part in an access.
struct PeerCells {
    int peer;
    llc_key key;

    uint64_t fetch_or(CellIndex cell, uint64_t bits) const;
    Record record(CellIndex cell) const;
    // As std::atomic's. Returns 1 if it stored, 0 if not, or LLC's error.
    int compare_exchange(CellIndex cell, uint64_t& expected, uint64_t wanted) const;
};

} // namespace prdma

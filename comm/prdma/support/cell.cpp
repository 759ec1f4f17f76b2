#include "comm/prdma/support/cell.h"

#include <deque>
#include <utility>

namespace prdma {
namespace {

constexpr size_t cell_count = 16384;

alignas(4096) Cell cells[cell_count];
uint16_t generations[cell_count];
llc_key key;

// A cell is used again as late as possible, so that its generation comes round slowly.
CellIndex never_used = 0;
auto& released = lasting<std::deque<CellIndex>>();

CellIndex take_cell()
{
    if (never_used < cell_count)
        return never_used++;
    const CellIndex index = released.front();
    released.pop_front();
    return index;
}

} // namespace

int register_cells()
{
    llc_region* region = nullptr;
    return llc_register(llc, cells, sizeof cells, LLC_STAYS_MAPPED, &region, &key);
}

const llc_key& key_of_cells() { return key; }

size_t free_cells() { return cell_count - never_used + released.size(); }

OwnCell::OwnCell() : cell_(&cells[take_cell()])
{
    generations[index()] = generation() % UINT16_MAX + 1;
    cell_->word = 0;
}

OwnCell::~OwnCell()
{
    cell_->word = 0;
    released.push_back(index());
}

CellIndex OwnCell::index() const { return cell_ - cells; }

uint16_t OwnCell::generation() const { return generations[index()]; }

uint64_t PeerCells::fetch_or(CellIndex cell, uint64_t bits) const
{
    uint64_t before = 0;
    must(llc_atomic(llc, peer, &key, cell * sizeof(Cell), LLC_OR, bits, 0, &before, nullptr),
         "reach a sender");
    return before;
}

Record PeerCells::record(CellIndex cell) const
{
    Record record{};
    must(llc_get(llc, peer, &key, cell * sizeof(Cell) + offsetof(Cell, record), &record, sizeof record,
                 nullptr),
         "reach a sender");
    return record;
}

int PeerCells::compare_exchange(CellIndex cell, uint64_t& expected, uint64_t wanted) const
{
    uint64_t before = 0;
    const int result = llc_atomic(llc, peer, &key, cell * sizeof(Cell), LLC_COMPARE_SWAP, wanted, expected,
                                  &before, nullptr);
    return result < 0 ? result : std::exchange(expected, before) == before;
}

} // namespace prdma

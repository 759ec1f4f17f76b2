// sacct does not protect a bar in free text, so a row may have more cells than there are columns.
// This finds out which columns the spare cells belong to.
#pragma once

#include "tools/mcjobs/read/columns.h"

#include <unordered_set>

namespace nagi::jobs {

bool has_shape(std::string_view cell, Shape shape);

class Alignment {
public:
    enum class Readings { None, One, Several };

    explicit Alignment(const Columns& columns);

    // A row with no spare cell shows which words are users, which are accounts, and so on.
    void learn(const Row& row);
    // If there is one reading, it leaves the row with a cell for each column. Readings that differ
    // only in free text, or in columns that are not used, count as one.
    Readings align(Row& row) const;

private:
    // Neighbouring columns without free text. The spare cells to their left shift them all alike.
    struct Block {
        size_t begin, end;
    };
    using Shifts = std::vector<size_t>; // ascending

    bool is_step(const Row& row) const;
    Shifts possible_shifts(const Block& block, const Row& row, bool spans_lines) const;
    bool settle(const Block& block, const Row& row, Shifts& shifts) const;
    bool all_familiar(const Block& block, const Row& row, size_t shift) const;
    bool any_misplaced(const Block& block, const Row& row, size_t shift) const;
    void absorb(Row& row, size_t begin, size_t end, size_t spare) const;

    std::vector<Shape> shapes_;
    std::optional<size_t> name_place_;
    std::vector<Block> blocks_;
    std::vector<std::unordered_set<std::string>> words_; // by column; empty if no block can shift
};

} // namespace nagi::jobs

// The rows of sacct --parsable2, where free text may hold bars and line breaks that nothing protects.
#pragma once

#include "tools/mcjobs/read/alignment.h"

#include <deque>

namespace nagi::jobs {

class SacctRows {
public:
    SacctRows(Lines& lines, const Columns& columns, bool has_header, Sink& sink);

    // As Rows does. A row that has several readings comes last, when all others have had their say.
    bool next(Row& row);
    size_t line() const { return line_; }

private:
    struct Line {
        size_t number;
        Row cells;
        bool filler;
    };

    bool peek();
    Line take();
    bool begins_row(const Row& cells) const;
    bool gather(Row& row);
    void drop_closing_bars(Row& row) const;
    [[noreturn]] void refuse(const Row& row, Alignment::Readings readings) const;

    Lines& lines_;
    Sink& sink_;
    std::vector<Shape> shapes_;
    Alignment alignment_;
    size_t first_text_;   // the place of the first column of free text
    size_t closing_bars_; // --parsable ends each row with one
    size_t line_ = 0;
    std::string text_;
    std::optional<Line> ahead_;
    std::deque<Line> postponed_;
    bool postponing_ = false;
};

} // namespace nagi::jobs

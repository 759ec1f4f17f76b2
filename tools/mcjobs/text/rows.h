// Lines cut into cells by libcsv.
#pragma once

#include "tools/mcjobs/text/lines.h"

#include <csv.h>

#include <string>
#include <vector>

namespace nagi::jobs {

using Row = std::vector<std::string>;

inline constexpr std::string_view separators = "|,;\t";

class Rows {
public:
    Rows(Lines& lines, char separator, bool comments = true);
    Rows(const Rows&) = delete;
    Rows& operator=(const Rows&) = delete;
    ~Rows() { csv_free(&parser_); }

    // Skips filler. Throws std::invalid_argument for broken quoting, and can go on afterwards.
    bool next(Row& row);
    // Where the last row began. A quoted cell may span lines.
    size_t line() const { return first_line_; }

private:
    void feed();
    [[noreturn]] void give_up(const char* cause);

    Lines& lines_;
    char separator_;
    bool comments_;
    csv_parser parser_{};
    std::string text_;
    Row* row_ = nullptr;
    size_t cells_ = 0, first_line_ = 0;
    bool complete_ = false;
};

// The cells of one line, or none if it is filler or its quoting is broken.
Row cells_of(const std::string& line, char separator);

void drop_empty_tail(Row& row);

// Joins `count` cells from `first` on, whose separators were really part of the text.
void rejoin(Row& row, size_t first, size_t count, char separator);

} // namespace nagi::jobs

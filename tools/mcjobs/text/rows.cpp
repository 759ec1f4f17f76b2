#include "tools/mcjobs/text/rows.h"

#include "tools/mcjobs/text/text.h"

#include <stdexcept>

namespace nagi::jobs {
namespace {

constexpr size_t most_lines_in_row = 100, most_cells = 100'000;

// Schedulers never quote, so a quotation mark in a job's name is only a letter. A spreadsheet that
// saves the same log quotes whole cells.
bool uses_quotes(std::string_view line, char separator)
{
    if (separator == ' ') // LSF quotes every text
        return true;
    for (size_t at = line.find('"'); at != std::string_view::npos; at = line.find('"', at + 1)) {
        const size_t before = at == 0 ? std::string_view::npos : line.find_last_not_of(' ', at - 1);
        if (before == std::string_view::npos ||
            (separator != '|' && separator != ':' && line[before] == separator))
            return true;
    }
    return false;
}

} // namespace

Rows::Rows(Lines& lines, char separator, bool comments)
    : lines_(lines), separator_(separator), comments_(comments)
{
    csv_init(&parser_, CSV_STRICT | CSV_EMPTY_IS_NULL);
    csv_set_delim(&parser_, separator);
    csv_set_blk_size(&parser_, 64 << 10);
    csv_set_space_func(&parser_, [](unsigned char letter) -> int { return letter == ' '; });
    csv_set_term_func(&parser_, [](unsigned char letter) -> int { return letter == '\n'; });
}

bool Rows::next(Row& row)
{
    do {
        if (!lines_.next(text_))
            return false;
    } while (comments_ ? is_filler(text_) : is_blank(text_));

    first_line_ = lines_.number();
    row_ = &row;
    cells_ = 0;
    complete_ = false;
    csv_set_quote(&parser_, uses_quotes(text_, separator_) ? '"' : '\0');
    for (feed(); !complete_; feed())
        if (lines_.number() - first_line_ >= most_lines_in_row || !lines_.next(text_))
            give_up("a quotation mark is never closed");
    if (cells_ > most_cells)
        give_up("it has more than 100,000 fields");
    row.resize(cells_);
    return true;
}

void Rows::feed()
{
    // The row's strings are used again, since a log has millions of rows of one shape.
    const auto on_cell = [](void* text, size_t size, void* data) {
        Rows& self = *static_cast<Rows*>(data);
        if ((!text && self.separator_ == ' ') || ++self.cells_ > most_cells) // two blanks are one
            return;
        if (self.row_->size() < self.cells_)
            self.row_->emplace_back();
        (*self.row_)[self.cells_ - 1].assign(text ? static_cast<const char*>(text) : "", size);
    };
    const auto on_row = [](int, void* data) { static_cast<Rows*>(data)->complete_ = true; };
    text_ += '\n';
    if (csv_parse(&parser_, text_.data(), text_.size(), on_cell, on_row, this) != text_.size())
        give_up("a quotation mark is out of place or never closed");
}

void Rows::give_up(const char* cause)
{
    csv_fini(&parser_, nullptr, nullptr, nullptr);
    const size_t last = lines_.number();
    throw std::invalid_argument(
        cause + (last > first_line_ ? ", which spoils the lines up to " + std::to_string(last) : ""));
}

Row cells_of(const std::string& line, char separator)
{
    Lines lines(std::vector{line});
    Row row;
    try {
        Rows(lines, separator).next(row);
    } catch (const std::invalid_argument&) {
        return {};
    }
    return row;
}

void drop_empty_tail(Row& row)
{
    while (!row.empty() && row.back().empty())
        row.pop_back();
}

void rejoin(Row& row, size_t first, size_t count, char separator)
{
    for (size_t i = 1; i < count; ++i)
        (row[first] += separator) += row[first + i];
    const auto begin = row.begin() + static_cast<ptrdiff_t>(first);
    row.erase(begin + 1, begin + static_cast<ptrdiff_t>(count));
}

} // namespace nagi::jobs

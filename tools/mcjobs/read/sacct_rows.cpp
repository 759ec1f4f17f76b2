#include "tools/mcjobs/read/sacct_rows.h"

#include "tools/mcjobs/text/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace nagi::jobs {
namespace {

using Readings = Alignment::Readings;

constexpr size_t most_cells = 100'000, most_lines_in_row = 100'000, most_postponed = 100'000;

Row cut_at_bars(const std::string& line, size_t width)
{
    if (line.starts_with('"')) // by a spreadsheet, or else it is a letter
        if (Row cells = cells_of(line, '|'); cells.size() == width)
            return cells;
    Row cells;
    cells.reserve(width + 1);
    for (size_t from = 0, to = 0; to != line.npos && cells.size() <= most_cells; from = to + 1) {
        to = line.find('|', from);
        cells.emplace_back(line, from, to - from);
    }
    return cells;
}

void append(Row& row, const Row& line)
{
    (row.back() += '\n') += line.front();
    row.insert(row.end(), line.begin() + 1, line.end());
}

// The header tells. Rows alone tell if they all have a spare bar at the end.
size_t count_closing_bars(const Lines& lines, size_t names, size_t width, bool has_header)
{
    if (names > width)
        return names - width;
    size_t closed = 0;
    for (size_t at = lines.number(); at < lines.head().size(); ++at) {
        const std::string& line = lines.head()[at];
        const auto cells = static_cast<size_t>(std::count(line.begin(), line.end(), '|')) + 1;
        if (line.ends_with('|') ? cells == width && !is_blank(line) : cells > width)
            return 0;
        closed += cells == width + 1;
    }
    return closed > has_header;
}

} // namespace

SacctRows::SacctRows(Lines& lines, const Columns& columns, bool has_header, Sink& sink)
    : lines_(lines), sink_(sink), shapes_(columns.shapes()), alignment_(columns),
      first_text_(std::find(shapes_.begin(), shapes_.end(), Shape::FreeText) - shapes_.begin()),
      closing_bars_(count_closing_bars(lines, columns.names().size(), shapes_.size(), has_header))
{
    lines.keep_returns();
}

bool SacctRows::peek()
{
    if (!ahead_ && lines_.next(text_)) {
        Row cells = cut_at_bars(text_, shapes_.size());
        if (cells.size() >= 2 * shapes_.size() - 1 && text_.find('\r') != text_.npos)
            sink_.remark(lines_.number(),
                         "what follows a carriage return looks like a job, but is part of a text");
        // A job's name may start as a comment does.
        const bool filler = first_text_ == 0 && cells.size() > 1 ? is_blank(text_) : is_filler(text_);
        ahead_ = {lines_.number(), std::move(cells), filler};
    }
    return ahead_.has_value();
}

SacctRows::Line SacctRows::take() { return *std::exchange(ahead_, std::nullopt); }

// Even a damaged row must pass, or it would vanish into the text of the row above.
bool SacctRows::begins_row(const Row& cells) const
{
    size_t telling = 0;
    for (size_t place = 0; place < std::min(cells.size(), shapes_.size()); ++place) {
        const Shape shape = shapes_[place];
        const std::string_view cell = trim(cells[place]);
        if (shape == Shape::Id && place < first_text_ && has_shape(cell, shape) &&
            (cells.size() > 1 || all_digits(cell)))
            return true;
        if (shape == Shape::Id && cells.size() >= shapes_.size() && cell.find(' ') == cell.npos &&
            std::any_of(cell.begin(), cell.end(), is_digit))
            return true;
        telling += (shape == Shape::Time || shape == Shape::Number || shape == Shape::State) &&
                   !cell.empty() && has_shape(cell, shape);
    }
    const auto is_label = [](const std::string& cell) {
        const std::string key = fold(cell);
        return key == "jobid" || key == "jobidraw" || key == "total" || key == "sum";
    };
    if (telling >= 2 || cells.front().starts_with("sacct: ") ||
        (cells.size() > 1 && std::any_of(cells.begin(), cells.end(), is_label)))
        return true;
    Row copy = cells;
    return first_text_ == 0 && cells.size() > shapes_.size() && alignment_.align(copy) != Readings::None;
}

void SacctRows::drop_closing_bars(Row& row) const
{
    for (size_t bar = 0;
         bar < closing_bars_ && row.size() > shapes_.size() && trim(row.back(), " \r").empty(); ++bar)
        row.pop_back();
}

// Takes a line, and those after it that carry on its free text.
bool SacctRows::gather(Row& row)
{
    while (peek() && ahead_->filler)
        take();
    if (!peek())
        return false;
    line_ = ahead_->number;
    row = take().cells;
    const size_t width = shapes_.size();
    const bool ends_in_text = shapes_.back() == Shape::FreeText;
    Row whole_line; // the first line, if it could stand alone
    std::vector<size_t> further;
    size_t joined = 0;
    while (row.size() > first_text_ && row.size() <= most_cells && joined < most_lines_in_row && peek()) {
        const bool is_short = row.size() < width;
        // What looks like filler may hold the last cells of this row, unless it is a row itself.
        const bool may_close = !ends_in_text && ahead_->cells.size() > 1 && ahead_->cells.size() < width &&
                               !begins_row(ahead_->cells);
        if (ahead_->filler && !is_short && !may_close) {
            take();
            continue;
        }
        if (!is_short && first_text_ == 0 && !ends_in_text)
            break;
        if (begins_row(ahead_->cells)) {
            if (!is_short || shapes_[row.size() - 1] != Shape::FreeText)
                break;
            if (row.size() > 1)
                sink_.remark(ahead_->number,
                             "it looks like a job, but is part of the text that the line above leaves open");
        }
        if (joined++ == 0 && !is_short)
            whole_line = row;
        if (!ahead_->filler)
            further.push_back(ahead_->number);
        append(row, take().cells);
    }
    drop_closing_bars(row);
    if (Row copy; !whole_line.empty() && alignment_.align(copy = row) == Readings::None) {
        for (const size_t number : further)
            sink_.bad_line(number, "it is neither a job nor part of the text of the job above");
        drop_closing_bars(row = std::move(whole_line));
    }
    return true;
}

void SacctRows::refuse(const Row& row, Readings readings) const
{
    if (readings == Readings::Several)
        throw std::invalid_argument(
            "a '|' in its text leaves it open which field is which; use sacct --json");
    throw std::invalid_argument(
        fmt::format("it has {} fields, which do not fit the {} columns", row.size(), shapes_.size()));
}

bool SacctRows::next(Row& row)
{
    while (gather(row)) {
        // The steps of a postponed job stay with it.
        postponing_ = postponing_ && row.front().find('.') != std::string::npos;
        const bool plain_row = row.size() == shapes_.size();
        const Readings readings = postponing_               ? Readings::Several
                                  : row.size() > most_cells ? Readings::None
                                                            : alignment_.align(row);
        if (readings == Readings::One) {
            if (plain_row)
                alignment_.learn(row);
            return true;
        }
        if (readings == Readings::None || postponed_.size() >= most_postponed)
            refuse(row, readings);
        postponed_.push_back({line_, std::exchange(row, {}), false});
        postponing_ = true;
    }
    if (postponed_.empty())
        return false;
    line_ = postponed_.front().number;
    row = std::move(postponed_.front().cells);
    postponed_.pop_front();
    if (const Readings readings = alignment_.align(row); readings != Readings::One)
        refuse(row, readings);
    return true;
}

} // namespace nagi::jobs

#include "tools/mcjobs/read/alignment.h"

#include "tools/mcjobs/text/text.h"

#include <algorithm>

namespace nagi::jobs {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr size_t most_words = 100'000;

bool spans_lines(const std::string& cell) { return cell.find('\n') != npos; }

} // namespace

bool has_shape(std::string_view cell, Shape shape)
{
    if (shape == Shape::FreeText)
        return true;
    if (cell.find('\n') != npos)
        return false;
    const std::string_view text = trim(cell, " \r");
    switch (shape) {
    case Shape::Id:
        return starts_with_digit(text) && text.find(' ') == npos;
    case Shape::Word:
        return cell.find(' ') == npos;
    case Shape::State:
        return text.substr(0, text.find(' ')).find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_+") == npos &&
               text.size() > 1;
    case Shape::Time:
        return means_unknown(text) || (starts_with_digit(text) && text.size() >= 8);
    case Shape::Number:
        return means_unknown(text) ||
               (starts_with_digit(text) && text.find_first_not_of("0123456789.,:-KMGTP") == npos);
    default:
        return true;
    }
}

Alignment::Alignment(const Columns& columns)
    : shapes_(columns.shapes()), name_place_(columns.place_of(&Job::name))
{
    for (size_t place = 0; place < shapes_.size(); ++place) {
        if (shapes_[place] == Shape::FreeText)
            continue;
        if (blocks_.empty() || blocks_.back().end != place)
            blocks_.push_back({place, place});
        ++blocks_.back().end;
    }
    for (const Block& block : blocks_)
        if (block.begin > 0 && block.end < shapes_.size())
            words_.resize(shapes_.size());
}

bool Alignment::is_step(const Row& row) const
{
    return shapes_.front() == Shape::Id && row.front().find('.') != npos;
}

void Alignment::learn(const Row& row)
{
    if (is_step(row)) // it has no user
        return;
    for (size_t place = 0; place < words_.size(); ++place)
        if (shapes_[place] == Shape::Word && words_[place].size() < most_words)
            words_[place].insert(row[place]);
}

Alignment::Shifts Alignment::possible_shifts(const Block& block, const Row& row, bool spans_lines) const
{
    const size_t spare = row.size() - shapes_.size();
    const size_t least = block.end == shapes_.size() ? spare : 0, most = block.begin == 0 ? 0 : spare;
    // Where there is no choice, reading the cells gives the better complaint.
    if (least == most && !spans_lines)
        return {least};
    Shifts shifts;
    for (size_t shift = least; shift <= most; ++shift) {
        size_t place = block.begin;
        while (place < block.end && has_shape(row[place + shift], shapes_[place]))
            ++place;
        if (place == block.end)
            shifts.push_back(shift);
    }
    return shifts;
}

bool Alignment::all_familiar(const Block& block, const Row& row, size_t shift) const
{
    for (size_t place = block.begin; place < block.end; ++place)
        if (shapes_[place] == Shape::Word && !words_[place].contains(row[place + shift]))
            return false;
    return true;
}

// A word is misplaced if other rows have it in another column and never in this one. So is an empty
// cell in a column that they all fill.
bool Alignment::any_misplaced(const Block& block, const Row& row, size_t shift) const
{
    for (size_t place = block.begin; place < block.end; ++place) {
        const std::string& word = row[place + shift];
        if (shapes_[place] == Shape::Word && !words_[place].contains(word) &&
            (word.empty() ||
             std::any_of(words_.begin(), words_.end(), [&](auto& seen) { return seen.contains(word); })))
            return true;
    }
    return false;
}

// That a reading names an unfamiliar user does not rule it out: a new user could then put the names
// of others in a job's name, and have them billed.
bool Alignment::settle(const Block& block, const Row& row, Shifts& shifts) const
{
    const auto like_first = [&](size_t shift) {
        for (size_t place = block.begin; place < block.end; ++place)
            if (shapes_[place] != Shape::Any && row[place + shift] != row[place + shifts.front()])
                return false;
        return true;
    };
    if (std::all_of(shifts.begin(), shifts.end(), like_first))
        return true;
    std::erase_if(shifts, [&](size_t shift) { return any_misplaced(block, row, shift); });
    return shifts.size() == 1 && all_familiar(block, row, shifts.front());
}

// Among neighbouring columns of free text, a job's name is the least likely to hold a bar.
void Alignment::absorb(Row& row, size_t begin, size_t end, size_t spare) const
{
    if (spare > 0)
        rejoin(row, begin == name_place_ && end > begin + 1 ? begin + 1 : begin, spare + 1, '|');
}

Alignment::Readings Alignment::align(Row& row) const
{
    if (row.size() < shapes_.size())
        return Readings::None;
    const bool broken = std::any_of(row.begin(), row.end(), spans_lines);
    // No block is shifted less than the one on its left.
    std::vector<Shifts> shifts;
    for (const Block& block : blocks_) {
        const size_t least = shifts.empty() ? 0 : shifts.back().front();
        std::erase_if(shifts.emplace_back(possible_shifts(block, row, broken)),
                      [&](size_t shift) { return shift < least; });
        if (shifts.back().empty())
            return Readings::None;
    }
    for (size_t at = shifts.size(); at-- > 1;)
        std::erase_if(shifts[at - 1], [&](size_t shift) { return shift > shifts[at].back(); });

    std::vector<size_t> chosen;
    for (size_t at = 0; at < blocks_.size(); ++at) {
        if (!is_step(row) && !settle(blocks_[at], row, shifts[at])) // no step is billed
            return Readings::Several;
        const auto shift = std::lower_bound(shifts[at].begin(), shifts[at].end(), at > 0 ? chosen.back() : 0);
        if (shift == shifts[at].end())
            return Readings::Several;
        chosen.push_back(*shift);
    }
    for (size_t at = 0; at < blocks_.size(); ++at)
        absorb(row, at > 0 ? blocks_[at - 1].end : 0, blocks_[at].begin,
               chosen[at] - (at > 0 ? chosen[at - 1] : 0));
    absorb(row, blocks_.back().end, shapes_.size(), row.size() - shapes_.size());
    return Readings::One;
}

} // namespace nagi::jobs

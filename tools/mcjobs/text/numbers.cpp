#include "tools/mcjobs/text/numbers.h"

#include "common/duration.h"
#include "common/size.h"
#include "tools/mcjobs/text/text.h"

#include <fmt/core.h>

#include <charconv>
#include <utility>

namespace nagi::jobs {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr double largest = 1e24;

[[noreturn]] void refuse(std::string_view text, std::string_view cause)
{
    throw std::invalid_argument(fmt::format("{} {}", quote(text), cause));
}

bool cut_suffix(std::string_view& text, std::initializer_list<std::string_view> suffixes)
{
    for (const std::string_view suffix : suffixes) {
        if (text.ends_with(suffix)) {
            text.remove_suffix(suffix.size());
            return true;
        }
    }
    return false;
}

// No job is measured in milliwatts, so an m is mega in either case.
std::optional<double> metric_prefix(std::string_view prefix)
{
    const size_t power = prefix.size() == 1 ? std::string_view("kmgtpe").find(prefix) : npos;
    if (power == npos)
        return prefix.empty() ? std::optional(1.0) : std::nullopt;
    return std::pow(1000, power + 1);
}

std::optional<double> scaled(std::optional<double> size, double factor)
{
    return size ? std::optional(*size * factor) : size;
}

std::optional<double> time_unit(std::string_view unit)
{
    for (const auto& candidate : duration_detail::units)
        if (std::find(candidate.names.begin(), candidate.names.end(), unit) != candidate.names.end())
            return candidate.seconds;
    return std::nullopt;
}

size_t number_length(std::string_view text)
{
    size_t end = text.starts_with('-') || text.starts_with('+');
    while (end < text.size() && (is_digit(text[end]) || std::string_view(".,' ").find(text[end]) != npos))
        ++end;
    if (end + 1 < text.size() && (text[end] == 'e' || text[end] == 'E')) {
        const size_t power = end + 1 + (text[end + 1] == '-' || text[end + 1] == '+');
        if (power < text.size() && is_digit(text[power]))
            end = std::min(text.find_first_not_of("0123456789", power), text.size());
    }
    return end;
}

// Whether the digits stand in threes, as in 1,234,567.
bool grouped(std::string_view whole)
{
    const size_t first = whole.find_first_of(".,' ");
    if (first == 0 || first > 3 || whole.starts_with('0') || (whole.size() - first) % 4 != 0)
        return false;
    for (size_t at = first; at < whole.size(); ++at)
        if ((at - first) % 4 == 0 ? whole[at] != whole[first] : !is_digit(whole[at]))
            return false;
    return true;
}

} // namespace

bool means_unknown(std::string_view text)
{
    if (text.empty() || is_digit(text.front()))
        return text.empty();
    if (text.starts_with("-1")) // simulators' unknown
        return text.size() == 2 ||
               ((text[2] == '.' || text[2] == ',') && text.find_first_not_of('0', 3) == npos);
    constexpr auto words = std::to_array<std::string_view>(
        {"-", "unknown", "none", "n/a", "na", "nan", "null", "unlimited", "partition_limit", "invalid"});
    return std::find(words.begin(), words.end(), lower(text)) != words.end();
}

std::optional<double> unit_size(Kind kind, std::string_view typed)
{
    const std::string lowered = lower(typed);
    std::string_view unit = lowered;
    if (unit.empty())
        return std::nullopt;
    switch (kind) {
    case Kind::Duration:
        return time_unit(unit);
    case Kind::Count: // sacct writes 2048 nodes as 2K
        return unit == "k" ? std::optional(1024.0) : std::nullopt;
    case Kind::Rate:
        cut_suffix(unit, {"/s", "persecond", "pers"}) || (unit.ends_with("bs") && cut_suffix(unit, {"s"}));
        [[fallthrough]];
    case Kind::Bytes:
        return size_detail::bytes_in_unit(unit);
    case Kind::Flops:
        cut_suffix(unit, {"flops", "flop/s"});
        return metric_prefix(unit);
    case Kind::Share:
        return unit == "%" || unit == "percent" || unit == "pct" ? std::optional(0.01) : std::nullopt;
    case Kind::Power:
        cut_suffix(unit, {"watts", "w"});
        return metric_prefix(unit);
    case Kind::Energy:
        if (cut_suffix(unit, {"wh"}))
            return scaled(metric_prefix(unit), 3600);
        cut_suffix(unit, {"joules", "j"});
        return metric_prefix(unit);
    default:
        return std::nullopt;
    }
}

// The mark before the fraction, or 0 if there is no fraction.
char Numbers::decimal_mark(std::string_view text, bool whole)
{
    const size_t last = text.find_last_of(".,");
    if (last == npos)
        return 0;
    const char mark = text[last];
    const bool may_group = grouped(text);
    if (may_group && text.find(mark) != last)
        return 0;
    if (!may_group) {
        if (mark_ != DecimalMark::Unseen && mark_ != DecimalMark{mark})
            refuse(text, fmt::format("does not fit the decimal mark '{}'", static_cast<char>(mark_)));
        mark_ = DecimalMark{mark};
        if (std::exchange(assumed_point_, false) && mark == ',')
            refuse(text, "has a decimal comma, but an earlier point was taken for decimals; see --decimal");
        return mark;
    }
    if (mark_ != DecimalMark::Unseen)
        return mark_ == DecimalMark{mark} ? mark : '\0';
    if (whole && (mark == ',' || !text.ends_with("000")))
        return 0;
    if (whole || mark == ',')
        refuse(text, "is ambiguous, as the mark may be for decimals or thousands; see --decimal");
    assumed_point_ = true;
    return mark;
}

double Numbers::digits(std::string_view text, bool whole)
{
    const std::string_view given = text;
    const bool negative = text.starts_with('-');
    text.remove_prefix(negative || text.starts_with('+'));
    std::string bare;
    if (!all_digits(text)) {
        const std::string_view mantissa = text.substr(0, text.find_first_of("eE"));
        // Programs write exponents, in their own notation and never with thousands.
        const size_t last = mantissa.find_last_of(".,");
        const char mark =
            mantissa.size() < text.size() && last != npos ? mantissa[last] : decimal_mark(mantissa, whole);
        const std::string_view integer = mantissa.substr(0, mark ? mantissa.rfind(mark) : npos);
        if (!integer.empty() && !all_digits(integer) && !grouped(integer))
            refuse(given, "is not a number");
        std::copy_if(integer.begin(), integer.end(), std::back_inserter(bare), is_digit);
        bare += mark ? "." : "";
        bare += text.substr(integer.size() + (mark != 0));
        text = bare;
    }
    double value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end())
        refuse(given, "is not a number");
    return negative ? -value : value;
}

double Numbers::number(std::string_view text)
{
    if (number_length(text) != text.size())
        refuse(text, "is not a number");
    return digits(text, false);
}

double Numbers::quantity(Kind kind, std::string_view text, double unit)
{
    const size_t length = number_length(text);
    const std::string_view suffix = text.substr(length);
    if (length == 0)
        refuse(text, "is not a number");
    if (kind == Kind::Duration && std::any_of(suffix.begin(), suffix.end(), is_digit))
        return parse_duration(text);
    if (!suffix.empty()) {
        const std::optional<double> size = unit_size(kind, suffix);
        if (!size)
            refuse(text, "has the unknown unit " + quote(suffix));
        unit = *size;
    }

    const double count = digits(trim(text.substr(0, length)), kind == Kind::Count && suffix.empty());
    // Dividing by 100 turns 40% into exactly the 0.4 of a class boundary, and multiplying may not.
    const double value = unit < 1 ? count / std::round(1 / unit) : count * unit;
    if (value < 0)
        refuse(text, "is negative");
    if (value > largest)
        refuse(text, "is too large");
    if (kind == Kind::Share && value > 1)
        refuse(text, "is more than 1; mark a percentage with %");
    if (kind == Kind::Count && suffix.empty() && value != std::floor(value))
        refuse(text, "is not a whole number");
    return kind == Kind::Count ? std::round(value) : value;
}

double parse_quantity(Kind kind, std::string_view text) { return Numbers().quantity(kind, plain(text)); }

std::string restore_id(std::string id)
{
    if (id.empty() || !is_digit(id.front()) || all_digits(id) || number_length(id) != id.size())
        return id;
    if (const size_t power = id.find("E+"); power != npos) {
        std::string digits = fmt::format("{:.0f}", Numbers(DecimalMark{id[1] == ',' ? ',' : '.'}).number(id));
        if (digits.size() + 1 > power)
            refuse(id, "is a job id that a spreadsheet may have rounded");
        return digits;
    }
    if (id.ends_with(".0"))
        id.resize(id.size() - 2);
    if (grouped(id))
        std::erase_if(id, [](char letter) { return !is_digit(letter); });
    return id;
}

double parse_slurm_clock(std::string_view text)
{
    const bool two_parts = text.find(':') == text.rfind(':') && text.find('-') == npos;
    try {
        // The CPU time of a large job is beyond the 100 years that parse_duration() allows.
        return duration_detail::from_clock((two_parts ? "0:" : "") + std::string(text));
    } catch (const std::invalid_argument&) {
        refuse(text, "is not a time such as 1-02:30:00");
    }
}

} // namespace nagi::jobs

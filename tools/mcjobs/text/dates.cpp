#include "tools/mcjobs/text/dates.h"

#include "tools/mcjobs/text/text.h"

#include <date/tz.h>
#include <fmt/core.h>

#include <charconv>
#include <sstream>

namespace nagi::jobs {
namespace {

using namespace std::chrono_literals;

constexpr double day = 86400;
// Spreadsheets count days from the end of 1899.
constexpr double day_of_1970 = 25569, day_of_2000 = 36526, day_of_2100 = 73051;

struct DateFormat {
    std::string pattern;
    DateOrder order; // that it needs, if any
};

std::vector<DateFormat> all_formats()
{
    std::vector<DateFormat> dates;
    for (const char* pattern :
         {"%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y"})
        dates.push_back({pattern, DateOrder::Unseen});
    for (const char* pattern : {"%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y"})
        dates.push_back({pattern, DateOrder::DayFirst});
    for (const char* pattern : {"%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y"})
        dates.push_back({pattern, DateOrder::MonthFirst});

    std::vector<DateFormat> formats;
    for (const DateFormat& date : dates)
        for (const char* time : {"T%T", " %T", "T%R", " %R", " %I:%M:%S %p", " %I:%M %p", ""})
            formats.push_back({date.pattern + time, date.order});
    return formats;
}

// Seconds east of UTC for "Z", "UTC", "+09", "+0900" and "+09:00".
double zone_offset(std::string_view text)
{
    if (text == "Z" || text == "UTC" || text == "GMT")
        return 0;
    std::string digits(text.substr(1));
    std::erase(digits, ':');
    if ((text[0] != '+' && text[0] != '-') || !all_digits(digits) ||
        (digits.size() != 2 && digits.size() != 4))
        return unknown;
    const int clock = std::stoi(digits) * (digits.size() == 2 ? 100 : 1);
    const int minutes = clock / 100 * 60 + clock % 100;
    return (text[0] == '-' ? -60 : 60) * minutes;
}

// An empty name becomes that of the local zone.
const date::time_zone* find_zone(std::string& name)
{
    if (const char* variable = std::getenv("TZ"); name.empty() && variable)
        name = *variable && std::string_view(variable) != "UTC0" ? trim(variable, ":") : "UTC";
    try {
        if (name.empty() || name == "/etc/localtime")
            name = date::current_zone()->name();
        return date::locate_zone(name);
    } catch (const std::runtime_error&) {
        throw std::runtime_error(
            fmt::format("unknown time zone {}; give --timezone, as in Asia/Tokyo or UTC", quote(name)));
    }
}

} // namespace

struct Dates::Calendar {
    // Leaves what follows the pattern in `rest`. The result counts from 1970 on the writer's clock.
    double read(std::string_view text, const char* pattern, std::string_view& rest)
    {
        stream.clear();
        stream.str(std::string(text));
        date::fields<std::chrono::nanoseconds> fields;
        fields.has_tod = true;
        date::from_stream(stream, pattern, fields);
        if (stream.fail() || !fields.ymd.ok() || !fields.tod.in_conventional_range() ||
            fields.ymd.year() < date::year{1970} || fields.ymd.year() >= date::year{2200})
            return unknown;
        rest = trim(text.substr(text.size() - std::max<std::streamsize>(stream.rdbuf()->in_avail(), 0)));
        return date::sys_days(fields.ymd).time_since_epoch().count() * day + fields.tod.to_duration() / 1.0s;
    }

    double to_utc(double local, double after)
    {
        if (!zone)
            zone = find_zone(zone_name);
        assumed = true;
        const date::local_info info =
            zone->get_info(date::local_seconds(std::chrono::seconds(std::llround(local))));
        const double first = local - info.first.offset / 1.0s;
        const bool repeats = info.result == date::local_info::ambiguous;
        offset = (repeats && first < after ? info.second : info.first).offset / 1.0s;
        return local - offset;
    }

    double in_format(std::string_view text, const char* pattern, double after)
    {
        std::string_view rest;
        const double local = read(text, pattern, rest);
        return !known(local) ? local : rest.empty() ? to_utc(local, after) : local - zone_offset(rest);
    }

    std::string zone_name;
    const date::time_zone* zone = nullptr;
    bool assumed = false;
    double offset = unknown;
    std::istringstream stream;
    std::vector<DateFormat> formats = all_formats();
    size_t likeliest = 0;
};

Dates::Dates(std::string zone, DateOrder order) : calendar_(std::make_unique<Calendar>()), order_(order)
{
    if (!zone.empty())
        use_zone(std::move(zone));
}

void Dates::use_zone(std::string zone)
{
    calendar_->zone_name = std::move(zone);
    calendar_->zone = find_zone(calendar_->zone_name);
}

double Dates::assumed_offset() const { return calendar_->offset; }

Dates::~Dates() = default;

std::string Dates::assumed_zone() const { return calendar_->assumed ? calendar_->zone_name : ""; }

double Dates::parse(std::string_view text, Numbers& numbers, double after)
{
    calendar_->offset = unknown;
    const bool numeric = text.find_first_not_of("0123456789.,eE+ ") == std::string_view::npos &&
                         (text.find('.') == text.rfind('.') || text.size() - text.rfind('.') == 4);
    const double seconds = numeric ? from_number(text, numbers, after) : from_text(text, after);
    if (!known(seconds) || seconds >= year_2200)
        throw std::invalid_argument(quote(text) +
                                    " is not a date from 1970 to 2199, like 2025-03-31T16:59:15");
    return seconds;
}

double Dates::from_number(std::string_view text, Numbers& numbers, double after)
{
    const double value = numbers.number(text);
    if (value >= 1e13 && value < 1e14) {
        const std::string_view mantissa = text.substr(0, text.find_first_of("eE"));
        if (std::count_if(mantissa.begin(), mantissa.end(), is_digit) < 8)
            throw std::invalid_argument(quote(text) + " has lost digits, as a spreadsheet rounds them");
        return calendar_->in_format(fmt::format("{:.0f}", value), "%Y%m%d%H%M%S", after);
    }
    if (value >= 1e12) // InfluxDB counts milliseconds, microseconds or nanoseconds
        return value / (value >= 1e18 ? 1e9 : value >= 1e15 ? 1e6 : 1e3);

    // A made-up log counts seconds from 0, and so passes through the numbers that look like dates.
    if (!saw_seconds_ && value >= day_of_2000 && value < day_of_2100) {
        saw_day_numbers_ |= value != std::floor(value);
        return saw_day_numbers_ ? calendar_->to_utc(std::round((value - day_of_1970) * day), after) : value;
    }
    if (!saw_seconds_ && text.size() == 8 && text.starts_with("20"))
        return calendar_->in_format(text, "%Y%m%d", after);
    saw_seconds_ = true;
    return value;
}

void Dates::learn_order(std::string_view text)
{
    unsigned first = 0, second = 0;
    const char* mark = std::from_chars(text.begin(), text.end(), first).ptr;
    if (mark == text.end() || first > 31 || (*mark != '/' && *mark != '-') ||
        std::from_chars(mark + 1, text.end(), second).ec != std::errc() || first == second)
        return;
    if (first <= 12 && second <= 12)
        throw std::invalid_argument(quote(text) + " is ambiguous; give --date-order dmy or mdy");
    order_ = first > 12 ? DateOrder::DayFirst : DateOrder::MonthFirst;
}

double Dates::from_text(std::string_view text, double after)
{
    if (order_ == DateOrder::Unseen)
        learn_order(text);
    const std::vector<DateFormat>& formats = calendar_->formats;
    for (size_t tried = 0; tried < formats.size(); ++tried) {
        const size_t index = (calendar_->likeliest + tried) % formats.size();
        const DateFormat& format = formats[index];
        if (format.order != DateOrder::Unseen && order_ != DateOrder::Unseen && format.order != order_)
            continue;
        if (const double seconds = calendar_->in_format(text, format.pattern.c_str(), after);
            known(seconds)) {
            calendar_->likeliest = index;
            return seconds;
        }
    }
    return unknown;
}

std::string format_time(double seconds)
{
    const date::sys_time<std::chrono::microseconds> when{
        std::chrono::microseconds(std::llround(seconds * 1e6))};
    const date::year_month_day date = date::floor<date::days>(when);
    const date::hh_mm_ss clock(when - date::sys_days(date));
    const auto fraction = clock.subseconds().count();
    return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}{}Z", int{date.year()}, unsigned{date.month()},
                       unsigned{date.day()}, clock.hours().count(), clock.minutes().count(),
                       clock.seconds().count(), fraction ? fmt::format(".{:06}", fraction) : "");
}

} // namespace nagi::jobs

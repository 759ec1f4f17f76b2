// Lengths of time in seconds, as people type and read them.
#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>

namespace nagi {

namespace duration_detail {

struct Unit {
    double seconds;
    double printed_from;                   // so many of them; 0.9995 rounds to 1
    std::array<std::string_view, 6> names; // the first is the one printed
};

inline constexpr std::array<Unit, 7> units{{
    {1e-9, 0, {"ns", "nsec", "nanosecond", "nanoseconds"}},
    {1e-6, 0.9995, {"us", "µs", "μs", "usec", "microsecond", "microseconds"}},
    {1e-3, 0.9995, {"ms", "msec", "millisecond", "milliseconds"}},
    {1, 0.9995, {"s", "sec", "secs", "second", "seconds"}},
    {60, 10, {"min", "m", "mins", "minute", "minutes"}},
    {3600, 2, {"h", "hr", "hrs", "hour", "hours"}},
    {86400, 2, {"d", "day", "days"}},
}};

// Takes a number, which may not be negative, off the front. Throws the cause.
inline double take_number(std::string_view& text)
{
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (text.starts_with('-'))
        throw std::invalid_argument("it cannot be negative");
    if (error != std::errc() || !std::isfinite(number))
        throw std::invalid_argument("expected a number and a unit, as in 250us, 10s or 1h30m");
    text.remove_prefix(end - text.data());
    if (text.starts_with(','))
        throw std::invalid_argument("a comma is ambiguous; write decimals with a point");
    return number;
}

// HH:MM:SS, or Slurm's D-HH:MM:SS.
inline double from_clock(std::string_view text)
{
    double seconds = 0;
    const std::string_view marks = text.find('-') == std::string_view::npos ? "::" : "-::";
    for (const char mark : marks) {
        seconds = (seconds + take_number(text)) * (mark == '-' ? 24 : 60);
        if (!text.starts_with(mark))
            throw std::invalid_argument("write hours, minutes and seconds, as in 10:00:00");
        text.remove_prefix(1);
    }
    seconds += take_number(text);
    if (!text.empty())
        throw std::invalid_argument("'" + std::string(text) + "' follows the seconds");
    return seconds;
}

inline double from_units(std::string_view text, bool bare_is_seconds)
{
    double seconds = 0;
    for (bool first = true; first || !text.empty(); first = false) {
        const double number = take_number(text);
        const std::string_view name = text.substr(0, text.find_first_of("0123456789."));
        text.remove_prefix(name.size());
        if (name.empty() && first && text.empty() && (bare_is_seconds || number == 0))
            return number;
        if (name.empty())
            throw std::invalid_argument("it needs a unit: ns, us, ms, s, min, h or d");
        const auto* unit = std::find_if(units.begin(), units.end(), [&](const Unit& unit) {
            return std::find(unit.names.begin(), unit.names.end(), name) != unit.names.end();
        });
        if (unit == units.end())
            throw std::invalid_argument("unknown unit '" + std::string(name) +
                                        "'; use ns, us, ms, s, min, h or d");
        seconds += number * unit->seconds;
    }
    return seconds;
}

} // namespace duration_detail

// Reads "250us", "10 hours", "1h30m" and "10:00:00". Throws std::invalid_argument.
inline double parse_duration(std::string_view text, bool bare_is_seconds = false)
{
    std::string packed;
    bool gap = false;
    try {
        for (const unsigned char letter : text) {
            if (gap && std::isdigit(letter) && !packed.empty() && std::isdigit(packed.back() & 0xff))
                throw std::invalid_argument("two numbers have no unit between them");
            gap = std::isspace(letter) != 0;
            if (!gap)
                packed += static_cast<char>(std::tolower(letter));
        }
        const double seconds = packed.find(':') == std::string::npos
                                   ? duration_detail::from_units(packed, bare_is_seconds)
                                   : duration_detail::from_clock(packed);
        if (seconds > 100 * 365 * 86400.0)
            throw std::invalid_argument("it must be under 100 years");
        return seconds;
    } catch (const std::invalid_argument& cause) {
        throw std::invalid_argument("bad time '" + std::string(text) + "': " + cause.what());
    }
}

// Three significant digits: "250 us", "1.5 s", "10 h".
inline std::string format_duration(double seconds)
{
    using duration_detail::units;
    if (seconds == 0)
        return "0";
    const auto* unit = units.begin();
    for (const auto& larger : units)
        if (seconds >= larger.seconds * larger.printed_from)
            unit = &larger;
    const double number = seconds / unit->seconds;
    std::array<char, 32> digits{};
    std::snprintf(digits.data(), digits.size(), "%.*g", number >= 999.5 ? 6 : 3, number);
    return std::string(digits.data()) + ' ' + std::string(unit->names.front());
}

} // namespace nagi

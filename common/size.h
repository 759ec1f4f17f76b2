// Sizes in bytes, as people type and read them.
//
// A bare letter (512m, 1G) is a power of 1024, as in McKernel's commands, and so is the IEC form
// (1GiB). A letter with B (1.5 TB) is a power of 1000, as on a disk's label. Case does not matter.
#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace nagi {

enum class SizeBase : unsigned { Decimal = 1000, Binary = 1024 };

namespace size_detail {

inline constexpr std::string_view prefixes = "KMGTPE";

inline std::string_view trim(std::string_view text)
{
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

inline std::string_view take_digits(std::string_view& text)
{
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    return digits;
}

inline std::optional<uint64_t> bytes_in_unit(std::string_view typed)
{
    std::string unit(typed);
    for (char& letter : unit)
        letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    if (unit.empty() || unit == "B" || unit == "BYTE" || unit == "BYTES")
        return 1;

    const size_t power = prefixes.find(unit.front());
    const std::string rest = unit.substr(1);
    if (power == std::string_view::npos || !(rest.empty() || rest == "I" || rest == "IB" || rest == "B"))
        return std::nullopt;
    uint64_t bytes = 1;
    for (size_t step = 0; step <= power; ++step)
        bytes *= static_cast<unsigned>(rest == "B" ? SizeBase::Decimal : SizeBase::Binary);
    return bytes;
}

} // namespace size_detail

// The exact number of bytes, with any part of a byte dropped. Throws std::invalid_argument, whose
// message quotes the text and names the bad part.
inline uint64_t parse_size(std::string_view text)
{
    using namespace size_detail;
    using Wide = unsigned __int128;
    const auto bad = [text](const std::string& why) {
        return std::invalid_argument("bad size '" + std::string(text) + "': " + why);
    };

    std::string_view rest = trim(text);
    if (rest.starts_with('-'))
        throw bad("it cannot be negative");
    const std::string_view whole = take_digits(rest);
    std::string_view fraction;
    if (rest.starts_with('.')) {
        rest.remove_prefix(1);
        fraction = take_digits(rest);
    }
    if (whole.empty() && fraction.empty())
        throw bad("it must start with a number, as in 512M or 1.5GB");
    if (rest.starts_with(','))
        throw bad("a comma is ambiguous; write decimals with a point, and no thousands separator");
    const std::optional<uint64_t> unit = bytes_in_unit(trim(rest));
    if (!unit)
        throw bad("unknown unit '" + std::string(trim(rest)) +
                  "'; use K, M, G, T, P, E or KiB, MiB... (powers of 1024), or kB, MB... (powers of 1000)");
    if (*unit == 1 && fraction.find_first_not_of('0') != std::string_view::npos)
        throw bad("a fraction needs a unit");

    Wide part = 0;
    for (auto digit = fraction.rbegin(); digit != fraction.rend(); ++digit)
        part = (part + Wide{*unit} * static_cast<unsigned>(*digit - '0')) / 10;
    Wide bytes = 0;
    for (const char digit : whole) {
        bytes = bytes * 10 + Wide{*unit} * static_cast<unsigned>(digit - '0');
        if (bytes + part > std::numeric_limits<uint64_t>::max())
            throw bad("it must be under 16 EiB");
    }
    return static_cast<uint64_t>(bytes + part);
}

// About three significant digits, for people: "512 MiB", "1.5 GiB", "139 GB".
inline std::string format_size(double bytes, SizeBase base = SizeBase::Binary)
{
    const auto step = static_cast<double>(base);
    size_t power = 0;
    for (; bytes >= step - 0.5 && power < size_detail::prefixes.size(); ++power)
        bytes /= step;

    std::array<char, 32> number{};
    std::snprintf(number.data(), number.size(), "%.*g", bytes >= 999.5 ? 4 : 3, bytes);
    std::string text = std::string(number.data()) + ' ';
    if (power > 0 && base == SizeBase::Binary)
        text += {size_detail::prefixes[power - 1], 'i'};
    else if (power > 0)
        text += power == 1 ? 'k' : size_detail::prefixes[power - 1];
    return text + 'B';
}

} // namespace nagi

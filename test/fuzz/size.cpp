// parse_size against the C library's reading of the number, and format_size against parse_size.
#include "common/size.h"

#include <cmath>

#include "test/fuzz/property.h"

using namespace nagi;

namespace {

// For a text that has been accepted.
long double estimate(const std::string& text)
{
    const size_t number_end = text.find_first_not_of("0123456789.", text.find_first_of("0123456789."));
    std::string unit;
    for (const unsigned char letter : text.substr(std::min(number_end, text.size()))) {
        if (std::isalpha(letter))
            unit += static_cast<char>(std::tolower(letter));
    }
    const size_t power = unit.empty() ? 0 : std::string_view("bkmgtpe").find(unit[0]);
    const long double base = unit.size() == 2 && unit[1] == 'b' ? 1000 : 1024;
    return std::strtold(text.substr(0, number_end).c_str(), nullptr) * std::pow(base, power);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    const std::string text(data, data + size);
    const auto bytes = attempt(parse_size, text);
    require(attempt(parse_size, retyped(text)) == bytes, "case, and blanks around a size, do not matter");
    if (!bytes)
        return 0;
    const long double exact = *bytes;
    require(std::abs(estimate(text) - exact) <= 1 + exact * 1e-18L, "a size is its number times its unit");
    require(attempt(parse_size, std::to_string(*bytes)) == bytes, "a count of bytes reads as itself");

    if (*bytes > UINT64_MAX / 100 * 99)
        return 0; // It may be rounded up to 16 EiB.
    for (const SizeBase base : {SizeBase::Binary, SizeBase::Decimal}) {
        const auto shown = attempt(parse_size, format_size(static_cast<double>(*bytes), base));
        require(shown && std::abs(*shown - exact) <= 1 + exact * 0.005L,
                "a printed size is right to three digits");
    }
    return 0;
}

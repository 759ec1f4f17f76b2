#include "tools/mcjobs/text/text.h"

#include <unicode/normalizer2.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>

namespace nagi::jobs {
namespace {

constexpr std::string_view formula_starts = "=+-@'";

bool is_ascii(char letter) { return static_cast<unsigned char>(letter) < 0x80; }

std::string normalise(std::string_view text, const icu::Normalizer2* (*form)(UErrorCode&))
{
    std::string out;
    if (std::all_of(text.begin(), text.end(), is_ascii)) {
        out = text;
    } else {
        UErrorCode status = U_ZERO_ERROR;
        const icu::Normalizer2* normaliser = form(status);
        if (U_FAILURE(status))
            throw std::runtime_error(std::string("ICU: ") + u_errorName(status));
        const auto given = icu::UnicodeString::fromUTF8({text.data(), static_cast<int32_t>(text.size())});
        icu::UnicodeString normal = normaliser->normalize(given, status);
        for (int32_t i = 0; i < normal.length(); ++i)
            if (normal[i] >= 0x80 && normal[i] <= 0xa0) // the C1 controls and the no-break space
                normal.setCharAt(i, ' ');
        normal.toUTF8String(out);
    }
    std::replace_if(
        out.begin(), out.end(), [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
    const std::string_view trimmed = trim(out);
    return trimmed.size() == out.size() ? std::move(out) : std::string(trimmed);
}

// A spreadsheet in a locale with a decimal comma also starts a cell at each semicolon.
bool starts_cell(std::string_view text, size_t at)
{
    while (at > 0 && (text[at - 1] == ' ' || text[at - 1] == '"'))
        --at;
    return at == 0 || text[at - 1] == ';';
}

bool starts_formula(std::string_view text, size_t at)
{
    return at < text.size() && formula_starts.find(text[at]) != std::string_view::npos;
}

} // namespace

bool all_digits(std::string_view text)
{
    return !text.empty() && std::all_of(text.begin(), text.end(), is_digit);
}

std::string_view trim(std::string_view text, std::string_view blanks)
{
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators)
{
    std::vector<std::string_view> parts;
    for (auto from = text.begin(); from != text.end();) {
        const auto to = std::find_first_of(from, text.end(), separators.begin(), separators.end());
        if (to != from)
            parts.emplace_back(from, to);
        from = to == text.end() ? to : to + 1;
    }
    return parts;
}

std::string_view after(std::string_view text, std::string_view separator)
{
    const size_t at = text.find(separator);
    return at == std::string_view::npos ? std::string_view() : text.substr(at + separator.size());
}

std::string tidy(std::string_view text) { return normalise(text, icu::Normalizer2::getNFCInstance); }
std::string plain(std::string_view text) { return normalise(text, icu::Normalizer2::getNFKCInstance); }

std::string lower(std::string_view text)
{
    std::string out = normalise(text, icu::Normalizer2::getNFKCCasefoldInstance);
    for (char& letter : out)
        letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return out;
}

std::string fold(std::string_view text)
{
    std::string out;
    for (const char letter : lower(text)) {
        if (letter == '%')
            out += "percent";
        else if (!is_ascii(letter) || std::isalnum(letter))
            out += letter;
    }
    return out;
}

std::string quote(std::string_view text)
{
    constexpr size_t longest = 60;
    return "'" + tidy(text.substr(0, longest)) + (text.size() > longest ? "...'" : "'");
}

std::string escape_formulas(std::string_view text)
{
    std::string out;
    for (size_t at = 0; at < text.size(); ++at) {
        if (starts_formula(text, at) && starts_cell(text, at))
            out += '\'';
        out += text[at];
    }
    return out;
}

std::string unescape_formulas(std::string_view text)
{
    std::string out;
    for (size_t at = 0; at < text.size(); ++at)
        if (text[at] != '\'' || !starts_formula(text, at + 1) || !starts_cell(text, at))
            out += text[at];
    return out;
}

} // namespace nagi::jobs

// Making text comparable and safe to print.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace nagi::jobs {

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
inline bool starts_with_digit(std::string_view text) { return !text.empty() && is_digit(text.front()); }
bool all_digits(std::string_view text);
std::string_view trim(std::string_view text, std::string_view blanks = " \t");
// The parts between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
// What follows the first `separator`, or nothing.
std::string_view after(std::string_view text, std::string_view separator);

// Free text, such as a job's name: trimmed, in Unicode's NFC, with spaces for control characters.
std::string tidy(std::string_view text);
// The same in NFKC, so that full-width digits and no-break spaces become ordinary ones.
std::string plain(std::string_view text);
// A key for matching names: "Job ID", "job_id" and "JOBID" all give "jobid".
std::string fold(std::string_view text);
std::string lower(std::string_view text);
// For messages: in quotes, and cut short if it is long.
std::string quote(std::string_view text);

// Puts an apostrophe wherever a spreadsheet might start a formula, and takes it off again.
std::string escape_formulas(std::string_view text);
std::string unescape_formulas(std::string_view text);

// Runs `read`, and puts the field's name before any complaint.
template <class Read> auto in_field(std::string_view name, Read read)
{
    try {
        return read();
    } catch (const std::invalid_argument& cause) {
        throw std::invalid_argument(std::string(name) + ": " + cause.what());
    }
}

} // namespace nagi::jobs

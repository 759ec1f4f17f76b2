#include "tools/mcjobs/text/output.h"

#include "common/duration.h"
#include "common/size.h"
#include "tools/mcjobs/text/text.h"

#include <csv.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace nagi::jobs {
namespace {

std::string short_number(double value)
{
    if (value == std::floor(value) || std::abs(value) >= 1000)
        return fmt::format("{:.0f}", value);
    return fmt::format("{:.3g}", value);
}

std::string json_text(const std::string& text)
{
    return text.empty() ? "null"
                        : nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void append_members(std::string& out, const Record& record, std::string_view separator)
{
    for (const Item& item : record) {
        out += &item == record.data() ? "" : separator;
        ((out += '"') += item.key) += "\": ";
        if (const double* number = std::get_if<double>(&item.value))
            out += std::isfinite(*number) ? fmt::format("{}", *number) : "null";
        else
            out += json_text(std::get<std::string>(item.value));
    }
}

std::string json_array(const std::vector<Record>& records, const std::string& indent)
{
    std::string out;
    for (const Record& record : records)
        out += (out.empty() ? "[\n  " : ",\n  ") + indent + to_json(record);
    return out.empty() ? "[]" : out + "\n" + indent + "]";
}

size_t letters(std::string_view text)
{
    return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

void print_table(const std::vector<Record>& records)
{
    if (records.empty())
        return;
    const Record& first = records.front();
    std::vector<size_t> widths;
    for (const Item& item : first)
        widths.push_back(item.key.size());
    for (const Record& record : records)
        for (size_t i = 0; i < widths.size(); ++i)
            widths[i] = std::max(widths[i], letters(record[i].for_people()));

    const auto print_row = [&](const Record& record, std::string (Item::*cell)() const) {
        std::string line;
        for (size_t i = 0; i < widths.size(); ++i) {
            const std::string text = (record[i].*cell)(), padding(widths[i] - letters(text), ' ');
            line += (first[i].is_text() ? text + padding : padding + text) + "  ";
        }
        fmt::print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
    };
    print_row(first, &Item::label);
    for (const Record& record : records)
        print_row(record, &Item::for_people);
}

} // namespace

std::string Item::label() const
{
    std::string words = key;
    std::replace(words.begin(), words.end(), '_', ' ');
    return words;
}

std::string Item::for_people() const
{
    if (const std::string* text = std::get_if<std::string>(&value))
        return text->empty() ? "-" : *text;
    const double number = std::get<double>(value);
    if (!std::isfinite(number))
        return "-";
    switch (show) {
    case Show::Money:
        return fmt::format("{:.2f}", number);
    case Show::Correlation:
        return fmt::format("{:.3f}", number);
    case Show::Seconds:
        return fmt::format("{:.1f} s", number);
    case Show::Span:
        return format_duration(number);
    case Show::Bytes:
        return format_size(number, SizeBase::Decimal);
    case Show::Rate:
        return format_size(number, SizeBase::Decimal) + "/s";
    case Show::Share:
        return fmt::format("{:.1f}%", number * 100);
    case Show::Watts:
        return number >= 1e4 ? short_number(number / 1e3) + " kW" : short_number(number) + " W";
    default:
        return short_number(number);
    }
}

std::string to_json(const Record& record)
{
    std::string out = "{";
    append_members(out, record, ", ");
    return out += '}';
}

void print(const Result& result, bool json)
{
    if (json) {
        std::string out;
        append_members(out, result.summary, ",\n  ");
        for (const Section& section : result.sections)
            out += fmt::format(",\n  \"{}\": {}", section.key, json_array(section.records, "  "));
        return fmt::print("{{\n  {}\n}}\n", out);
    }
    size_t width = 0;
    for (const Item& item : result.summary)
        width = std::max(width, item.key.size());
    for (const Item& item : result.summary)
        fmt::print("{:{}}  {}\n", item.label(), width, item.for_people());
    for (const Section& section : result.sections) {
        if (!section.records.empty())
            fmt::print("\n");
        print_table(section.records);
    }
}

void print(const std::vector<Record>& records, bool json)
{
    if (json)
        fmt::print("{}\n", json_array(records, ""));
    else
        print_table(records);
}

std::string csv_cell(const std::string& text)
{
    std::string safe = escape_formulas(text);
    if (safe.find_first_of(",;\"") == std::string::npos)
        return safe;
    std::string quoted(2 * safe.size() + 2, '\0');
    quoted.resize(csv_write(quoted.data(), quoted.size(), safe.data(), safe.size()));
    return quoted;
}

void print_csv(const Record& heading, const std::vector<Record>& records)
{
    const auto print_row = [](const Record& record, auto cell) {
        for (const Item& item : record)
            fmt::print("{}{}", cell(item), &item == &record.back() ? '\n' : ',');
    };
    print_row(heading, [](const Item& item) { return item.key; });
    for (const Record& record : records)
        print_row(record, [](const Item& item) {
            if (item.is_text())
                return csv_cell(std::get<std::string>(item.value));
            return std::isfinite(std::get<double>(item.value)) ? item.for_people() : "";
        });
}

void warn(std::string_view message) { fmt::print(stderr, "mcjobs: {}\n", message); }

} // namespace nagi::jobs

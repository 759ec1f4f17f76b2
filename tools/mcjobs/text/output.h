// A command's result, which is printed for a person or as JSON.
#pragma once

#include <string>
#include <variant>
#include <vector>

namespace nagi::jobs {

// How a person sees a number. JSON always has it in base units.
enum class Show { Number, Money, Correlation, Seconds, Span, Bytes, Rate, Share, Watts };

struct Item {
    Item(std::string_view name, std::string text) : key(name), value(std::move(text)) {}
    Item(std::string_view name, double number, Show how = Show::Number) : key(name), value(number), show(how)
    {
    }
    Item(std::string_view name, size_t count) : Item(name, static_cast<double>(count)) {}

    std::string label() const;
    std::string for_people() const;
    bool is_text() const { return std::holds_alternative<std::string>(value); }

    std::string key;
    std::variant<double, std::string> value;
    Show show = Show::Number;
};

using Record = std::vector<Item>;

// Its records have the same keys.
struct Section {
    std::string key;
    std::vector<Record> records;
};

struct Result {
    Record summary;
    std::vector<Section> sections = {};
};

// Unknown numbers and empty texts are null.
std::string to_json(const Record& record);

void print(const Result& result, bool json);
void print(const std::vector<Record>& records, bool json);
// The heading gives the keys. Numbers are as a person sees them.
void print_csv(const Record& heading, const std::vector<Record>& records);
// Text that a spreadsheet keeps in one cell, and does not take for a formula.
std::string csv_cell(const std::string& text);

// One line on the standard error.
void warn(std::string_view message);

} // namespace nagi::jobs

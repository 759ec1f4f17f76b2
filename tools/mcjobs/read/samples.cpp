// A file-system monitor's samples: jobid,YYYYmmddHHMMSS,bytes per second.
#include "tools/mcjobs/read/readers.h"
#include "tools/mcjobs/text/text.h"

#include <fmt/core.h>

#include <algorithm>

namespace nagi::jobs {
namespace {

struct Layout {
    char separator;
    size_t lines_before;
    size_t width = 3, id = 0, time = 1, rate = 2;
};

bool has_part(const std::string& key, std::initializer_list<std::string_view> parts)
{
    return std::any_of(parts.begin(), parts.end(), [&](auto part) { return key.find(part) != key.npos; });
}

// A header may put the columns in another order, and add some: InfluxDB's own is name,time,jobid,value.
void apply_header(const Row& names, Layout& layout)
{
    std::vector<size_t> ids, times, rates, others;
    for (size_t place = 0; place < names.size(); ++place) {
        const std::string key = fold(names[place]);
        (has_part(key, {"job"}) || key == "id"                                      ? ids
         : has_part(key, {"time", "date"})                                          ? times
         : has_part(key, {"byte", "rate", "value", "bps", "read", "write", "mean"}) ? rates
                                                                                    : others)
            .push_back(place);
    }
    if (rates.empty())
        rates = others;
    if (ids.size() == 1 && times.size() == 1 && rates.size() == 1)
        layout = {layout.separator, layout.lines_before, names.size(), ids[0], times[0], rates[0]};
    else if (names.size() > 3)
        throw std::invalid_argument("its header must have one job id, one time and one rate");
}

void read_sample(Row& row, const Layout& layout, Notation& notation, Sink& sink)
{
    const size_t given = row.size();
    while (row.size() > layout.width && row.back().empty())
        row.pop_back();
    if (row.size() != layout.width)
        throw std::invalid_argument(
            fmt::format("it has {} fields, and a sample has {}", given, layout.width));
    const std::string id = restore_id(plain(row[layout.id]));
    const std::string time = plain(row[layout.time]), rate = plain(row[layout.rate]);
    if (id.empty())
        throw std::invalid_argument("the sample has no job id");
    if (means_unknown(rate) || (!is_digit(id.front()) && fold(id) == "total"))
        return sink.skipped();
    sink.sample({id, in_field("time", [&] { return notation.dates.parse(time, notation.numbers); }),
                 in_field("rate", [&] { return notation.numbers.quantity(Kind::Rate, rate); })});
}

// The first line with two numbers among three fields is the first sample.
Layout find_layout(const Head& head)
{
    for (size_t at = 0; at < std::min(head.size(), most_title_lines); ++at) {
        for (const char separator : {';', '\t', '|', ','}) {
            const Row row = cells_of(head[at], separator);
            if (row.size() < 3 || std::count_if(row.begin(), row.end(), starts_with_digit) < 2)
                continue;
            Layout layout{separator, at};
            for (size_t above = 0; above < at; ++above) {
                Row names = cells_of(head[above], separator);
                drop_empty_tail(names);
                if (names.size() >= 3)
                    apply_header(names, layout);
                else if (names.size() == 2 && starts_with_digit(names[0]) && starts_with_digit(names[1]))
                    layout.lines_before = std::min(layout.lines_before, above); // no title, but a bad line
            }
            return layout;
        }
    }
    // A header alone is an export of a quiet day.
    if (std::any_of(head.begin(), head.end(),
                    [](auto& line) { return std::any_of(line.begin(), line.end(), is_digit); }))
        throw std::invalid_argument("it has no lines of the form jobid,YYYYmmddHHMMSS,bytes per second");
    return {',', head.size()};
}

} // namespace

Format as_samples(const Head& head)
{
    return {"samples", [layout = find_layout(head)](Lines& lines, Notation& notation, Sink& sink) {
                lines.skip(layout.lines_before);
                each_row(Rows(lines, layout.separator), sink,
                         [&](Row& row) { read_sample(row, layout, notation, sink); });
            }};
}

} // namespace nagi::jobs

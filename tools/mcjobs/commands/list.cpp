#include "tools/mcjobs/commands/list.h"

#include "tools/mcjobs/text/dates.h"
#include "tools/mcjobs/text/output.h"

#include <fmt/core.h>

namespace nagi::jobs {
namespace {

void print_line(std::string& cells)
{
    cells.back() = '\n';
    fmt::print("{}", cells);
    cells.clear();
}

} // namespace

void list_as_json(Jobs& jobs)
{
    bool any = false;
    Record record;
    jobs.each([&](const Job& job) {
        record.clear();
        for (const TextField& field : text_fields())
            record.emplace_back(field.name, job.*field.member);
        for (const NumberField& field : number_fields())
            record.emplace_back(field.name, job.*field.member);
        fmt::print("{}\n  {}", any ? ',' : '[', to_json(record));
        any = true;
    });
    fmt::print("{}]\n", any ? '\n' : '[');
}

void list_as_csv(Jobs& jobs)
{
    std::string line;
    for (const TextField& field : text_fields())
        (line += field.name) += ',';
    for (const NumberField& field : number_fields())
        (line += field.name) += ',';
    print_line(line);

    jobs.each([&](const Job& job) {
        for (const TextField& field : text_fields())
            (line += csv_cell(job.*field.member)) += ',';
        for (const NumberField& field : number_fields()) {
            if (const double value = job.*field.member; known(value))
                line += field.kind == Kind::Time ? format_time(value) : fmt::format("{}", value);
            line += ',';
        }
        print_line(line);
    });
}

} // namespace nagi::jobs

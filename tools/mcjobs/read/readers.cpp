#include "tools/mcjobs/read/readers.h"

#include "tools/mcjobs/text/text.h"

#include <algorithm>

namespace nagi::jobs {
namespace {

const char* advice(const Head& head)
{
    const auto any_line = [&](auto test) { return std::any_of(head.begin(), head.end(), test); };
    if (any_line([](std::string_view line) { return line.starts_with("------"); }))
        return "its columns are aligned with spaces; run sacct with --parsable2";
    if (any_line([](std::string_view line) { return line.starts_with('{'); }))
        return "it has other text before its JSON";
    if (any_line([](std::string_view line) { return line.find('|') != std::string_view::npos; }))
        return "it has no header with a JobID column; name its columns with --columns";
    return "it is not mcexec records, a log of Slurm, PBS, LSF or Grid Engine, SWF, or a table whose header "
           "has a job_id column; for a table without a header, give --columns";
}

// jq folds an object over indented lines. One that was cut short must not take the next with it.
bool continues(std::string_view object, std::string_view line)
{
    constexpr size_t longest_object = 4 << 20;
    const std::string_view content = trim(line);
    if (object.empty() || object.size() > longest_object)
        return false;
    return content.starts_with('}') || content.starts_with(']') ||
           (content.data() != line.data() && !object.ends_with('}'));
}

} // namespace

Format detect_format(const Head& head, std::string_view columns)
{
    for (const auto as_format :
         {as_sacct_json, as_grid_engine, as_records, as_lsf, as_pbs, as_table_with_header})
        if (Format format = as_format(head); format.read)
            return format;
    // SWF comes last, since a table of 18 numbers would pass for it.
    for (const Format& format : {as_table_with_columns(head, columns), as_swf(head)})
        if (format.read)
            return format;
    throw std::invalid_argument(columns.empty() ? advice(head)
                                                : "none of its first lines has the fields of --columns");
}

void read_all(const Format& format, Lines& lines, Notation& notation, Sink& sink)
{
    Lines head(lines.head());
    Sink nowhere;
    format.read(head, notation, nowhere);
    format.read(lines, notation, sink);
}

void each_line(Lines& lines, Sink& sink, const std::function<void(const std::string&)>& read)
{
    for (std::string line; lines.next(line);) {
        try {
            if (!is_filler(line))
                read(line);
        } catch (const std::invalid_argument& cause) {
            sink.bad_line(lines.number(), cause.what());
        }
    }
}

void each_json_object(Lines& lines, Sink& sink, const std::function<void(const std::string&)>& read)
{
    std::string text;
    size_t first_line = 0;
    const auto finish = [&] {
        try {
            if (!text.empty())
                read(text);
        } catch (const std::invalid_argument& cause) {
            sink.bad_line(first_line, cause.what());
        }
    };
    for (std::string line; lines.next(line);) {
        if (is_filler(line))
            continue;
        if (!continues(text, line)) {
            finish();
            text.clear();
            first_line = lines.number();
        }
        text += trim(line);
    }
    finish();
}

bool is_json_with(const Head& head, std::string_view key)
{
    const auto first = std::find_if_not(head.begin(), head.end(), is_filler);
    if (first == head.end() || trim(*first).find_first_of("{[") != 0)
        return false;
    const std::string quoted = '"' + std::string(key) + '"';
    return std::any_of(first, head.end(), [&](std::string_view line) {
        while (!(line = trim(after(line, quoted))).empty())
            if (line.front() == ':')
                return true;
        return false;
    });
}

std::string_view json_complaint(std::string_view message)
{
    const std::string_view cause = after(message, " - ");
    return cause.empty() ? "a number is too large" : cause.substr(0, cause.find(';'));
}

} // namespace nagi::jobs

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/duration.h"
#include "common/size.h"
#include "mcexec/record/record.h"

namespace nagi::record {
namespace {

constexpr size_t longest_text = 60;
constexpr size_t label_width = 19;
constexpr size_t line_width = 100;

std::string size(uint64_t bytes) { return format_size(static_cast<double>(bytes)); }

// Cut short, and without control characters, which would act on the terminal.
std::string printable(std::string text)
{
    if (text.size() > longest_text) {
        size_t end = longest_text;
        while (end > 0 && (text[end] & 0xc0) == 0x80) // Within a UTF-8 character.
            --end;
        text.replace(end, std::string::npos, "...");
    }
    std::ranges::replace_if(
        text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
    return text;
}

std::string describe_end(const Record& record)
{
    if (record.exit_code)
        return fmt::format("exited with status {}", *record.exit_code);
    if (record.signal)
        return fmt::format("was killed by signal {} ({})", *record.signal, strsignal(*record.signal));
    return "left the LWK";
}

std::string describe_cores(const std::vector<unsigned>& cores)
{
    std::vector<std::string> runs;
    for (auto first = cores.begin(); first != cores.end();) {
        auto last = first;
        while (last + 1 != cores.end() && last[1] == *last + 1)
            ++last;
        runs.push_back(last == first ? std::to_string(*first) : fmt::format("{}-{}", *first, *last));
        first = last + 1;
    }
    return fmt::to_string(fmt::join(runs, ","));
}

std::string describe(const Transfer& transfer)
{
    if (transfer.bytes == 0)
        return size(0);
    return fmt::format("{} (mean {}/s, peak {}/s)", size(transfer.bytes), format_size(transfer.mean_rate),
                       format_size(transfer.peak_rate));
}

// The total, then each call, folded below it.
std::string describe(const std::vector<CallCount>& calls)
{
    uint64_t total = 0;
    for (const CallCount& call : calls)
        total += call.count;
    std::string text = std::to_string(total);
    size_t column = label_width + text.size();
    char separator = ':';
    for (const CallCount& call : calls) {
        const std::string item = fmt::format("{} {}", call.name, call.count);
        text += std::exchange(separator, ',');
        column += item.size() + 2;
        if (column < line_width) {
            text += ' ' + item;
        } else {
            text += '\n' + std::string(label_width, ' ') + item;
            column = label_width + item.size();
        }
    }
    return text;
}

} // namespace

std::string to_summary(const Record& record)
{
    const Origin& origin = record.origin;
    std::string text = fmt::format(
        "mcexec: {} {}\n", printable(fmt::to_string(fmt::join(origin.command, " "))), describe_end(record));
    const auto add = [&](std::string_view label, const std::string& value) {
        text += fmt::format("  {:<{}}{}\n", label, label_width - 2, value);
    };
    add("process", fmt::format("{} of {} on {}", origin.pid, origin.user, origin.host));
    if (origin.job_id)
        add("job", printable(*origin.job_id));
    if (origin.rank)
        add("rank", std::to_string(*origin.rank));
    if (origin.card)
        add("card", std::to_string(*origin.card));
    add("cores", describe_cores(origin.cores));
    add("elapsed", format_duration(record.end - record.start));
    add("CPU time", format_duration(record.cpu_seconds));
    add("waiting on Linux", format_duration(record.linux_wait_seconds));
    add("peak memory", size(record.peak_memory));
    for (const MemoryPeak& peak : record.memory)
        add(fmt::format("  node {}", peak.node),
            fmt::format("{} in pages of {}", size(peak.bytes), size(peak.page_size)));
    add("read", describe(record.read));
    add("written", describe(record.write));
    add("local calls", describe(record.local_calls));
    add("forwarded calls", describe(record.forwarded_calls));
    add("interrupts", std::to_string(record.interrupts));
    return text;
}

} // namespace nagi::record

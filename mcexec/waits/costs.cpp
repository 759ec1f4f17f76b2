#include "mcexec/waits/costs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "base/call_names.h"
#include "common/duration.h"
#include "ihk/abi/request.h"
#include "mcexec/waits/advice.h"

namespace nagi::waits {
namespace {

constexpr size_t most_shown = 8;
constexpr double least_share_shown = 0.01;
constexpr size_t indent = 19, line_width = 100;

Cause cause_of(const nagi_wait_sample& sample)
{
    switch (sample.operation) {
    case NAGI_RESOLVE:
        return Cause::FileFault;
    case NAGI_LOAD:
        return Cause::Loading;
    case NAGI_TAKE_SIGNAL:
    case NAGI_PUT_BACK:
        return Cause::Signal;
    case NAGI_SHORTAGE:
    case NAGI_HELP_PAGING:
    case NAGI_ASK_ALLOWANCE:
        return Cause::Shortage;
    case NAGI_AWAIT_PAGE:
        return Cause::Watcher;
    default:
        return sample.call == NAGI_NO_CALL ? Cause::OtherFault : Cause::Call;
    }
}

std::string name_of_call(unsigned number)
{
    const std::string_view name = system_call_name(number);
    return name.empty() ? fmt::format("call {}", number) : std::string(name);
}

std::string title_of(const Cost& cost)
{
    switch (cost.cause) {
    case Cause::Call:
        return cost.call;
    case Cause::FileFault:
    case Cause::OtherFault:
        return "page faults";
    case Cause::Loading:
        return "loading the program";
    case Cause::Signal:
        return "signals";
    case Cause::Shortage:
        return "lack of memory";
    case Cause::Watcher:
        return "page faults for a userfaultfd";
    }
    return "";
}

// To two digits, since it is an estimate.
std::string how_often(double count)
{
    const double unit = std::pow(10, std::max(std::floor(std::log10(std::max(count, 1.0))) - 1, 0.0));
    return count < 1.5 ? "once" : fmt::format("about {:.0f} times", std::round(count / unit) * unit);
}

// Names come from the job, and must not act on the terminal.
std::string printable(std::string text)
{
    std::ranges::replace_if(
        text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
    return text;
}

std::string folded(std::string_view text)
{
    constexpr size_t room = line_width - indent;
    std::string lines;
    while (!text.empty()) {
        const size_t end = text.size() <= room ? text.size() : std::min(text.rfind(' ', room), text.size());
        lines += fmt::format("{:{}}{}\n", "", indent, text.substr(0, end));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return lines;
}

std::string describe(const Cost& cost, double all_seconds)
{
    const std::string file = cost.main_file();
    std::string text = fmt::format("    {:>8} {:3.0f}%  {}{}, {}\n", format_duration(cost.seconds),
                                   100 * cost.seconds / all_seconds, title_of(cost),
                                   file.empty() ? "" : " on " + printable(file), how_often(cost.count));
    if (!cost.place.text.empty())
        text += fmt::format("{:{}}in {}\n", "", indent, printable(cost.place.text));
    return text + folded(advice_for(cost));
}

} // namespace

std::string Cost::main_file() const
{
    const auto found = std::ranges::find_if(files, [this](auto& file) { return file.second >= seconds / 2; });
    return found == files.end() ? "" : found->first;
}

// All that the loader does has one remedy, and so makes one entry. A signal comes wherever the thread is.
void Costs::add(const nagi_wait_sample& sample, const Place& place)
{
    const Cause cause = place.is_in_loader ? Cause::Loading : cause_of(sample);
    const std::string call = cause == Cause::Call ? name_of_call(sample.call) : "";
    const Place where = cause == Cause::Loading || cause == Cause::Signal ? Place{} : place;
    Cost& cost = costs_[{cause, call, where.text}];
    const double seconds = static_cast<double>(sample.weight_ns) / 1e9;
    const double count =
        static_cast<double>(sample.weight_ns) / static_cast<double>(std::max(sample.wait_ns, 1ULL));
    cost.cause = cause;
    cost.call = call;
    cost.place = where;
    cost.seconds += seconds;
    cost.count += count;
    cost.results += count * static_cast<double>(std::max(sample.result, 0LL));
    if (cause != Cause::Loading)
        cost.files[{sample.file, strnlen(sample.file, sizeof sample.file)}] += seconds;
}

std::string Costs::report() const
{
    std::vector<Cost> ranked;
    double all_seconds = 0;
    for (const auto& [key, cost] : costs_) {
        ranked.push_back(cost);
        all_seconds += cost.seconds;
    }
    std::ranges::stable_sort(ranked, std::greater(), &Cost::seconds);
    std::erase_if(ranked, [&](const Cost& cost) { return cost.seconds < least_share_shown * all_seconds; });
    ranked.resize(std::min(ranked.size(), most_shown));

    std::string text = ranked.empty() ? "" : "  longest waits on Linux\n";
    for (const Cost& cost : ranked)
        text += describe(cost, all_seconds);
    if (std::ranges::any_of(ranked, [](const Cost& cost) { return cost.place.lacks_lines; }))
        text += "    Compile with -g to see the lines of the source.\n";
    return text;
}

} // namespace nagi::waits

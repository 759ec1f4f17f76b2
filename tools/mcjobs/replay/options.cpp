#include "tools/mcjobs/replay/options.h"

#include "common/duration.h"
#include "tools/mcjobs/text/numbers.h"
#include "tools/mcjobs/text/text.h"

#include <fmt/core.h>

namespace nagi::jobs {
namespace {

using Text = const std::string&;

constexpr size_t most_variants = 1000;

template <class Whole> Item count(Whole& field, Text text, double least, double most)
{
    const double value = parse_quantity(Kind::Count, text);
    if (value < least || value > most)
        throw std::invalid_argument(fmt::format("{} is not from {} to {}", quote(text), least, most));
    field = static_cast<Whole>(value);
    return {"", value};
}

Item seconds(double& field, Text text) { return {"", field = parse_duration(text, true), Show::Span}; }

Item quantity(double& field, Kind kind, Text text, Show show)
{
    return {"", field = parse_quantity(kind, text), show};
}

Item cap(double& field, Kind kind, Text text, Show show)
{
    return fold(text) == "none" ? Item("", field = unknown) : quantity(field, kind, text, show);
}

Item set_policy(Settings& settings, Text text)
{
    const auto* found = std::find(policy_names.begin(), policy_names.end(), fold(text));
    if (found == policy_names.end())
        throw std::invalid_argument(quote(text) + " is not fcfs, easy or pack");
    settings.policy = static_cast<Policy>(found - policy_names.begin());
    return {"", std::string(*found)};
}

Item set_estimate(Settings& settings, Text text)
{
    settings.estimate.reset();
    if (fold(text) == "request")
        return {"", std::string("request")};
    for (size_t method = 0; method < method_names.size(); ++method) {
        if (fold(text) == fold(method_names[method])) {
            settings.estimate = static_cast<Method>(method);
            return {"", std::string(method_names[method])};
        }
    }
    throw std::invalid_argument(quote(text) + " is not request, moving-average, bootstrap or normal");
}

Item set_power_down(Settings& settings, Text text)
{
    const std::string word = fold(text);
    settings.power_down = word == "yes" || word == "on" || word == "true" || word == "1";
    if (!settings.power_down && word != "no" && word != "off" && word != "false" && word != "0")
        throw std::invalid_argument(quote(text) + " is not yes or no");
    return {"", std::string(settings.power_down ? "yes" : "no")};
}

constexpr auto options = std::to_array<ReplayOption>({
    {"procs", "N", "The machine's processors", [](Settings& s, Text t) { return count(s.procs, t, 1, 1e9); }},
    {"node-procs", "N", "Processors in a node (default: 1)",
     [](Settings& s, Text t) { return count(s.node_procs, t, 1, 1e9); }},
    {"policy", "NAME", "fcfs, easy (the default) or pack", set_policy},
    {"depth", "N", "How many waiting jobs pack plans for (default: 100)",
     [](Settings& s, Text t) { return count(s.depth, t, 1, 1e4); }},
    {"estimate", "NAME", "Backfill on: request (the default), moving-average, bootstrap or normal",
     set_estimate},
    {"window", "N", "Jobs in the moving average (default: 5)",
     [](Settings& s, Text t) { return count(s.predictor.window, t, 1, 1e4); }},
    {"seed", "N", "For the random predictions (default: 1)",
     [](Settings& s, Text t) { return count(s.predictor.seed, t, 0, 1e15); }},
    {"interval", "TIME", "Schedule only this often (default: at every event)",
     [](Settings& s, Text t) { return seconds(s.interval, t); }},
    {"power-cap", "WATTS", "The most that the machine may draw, as in 40kW",
     [](Settings& s, Text t) { return cap(s.power_cap, Kind::Power, t, Show::Watts); }},
    {"io-cap", "RATE", "The most that jobs may read and write together, as in 10GB/s",
     [](Settings& s, Text t) { return cap(s.io_cap, Kind::Rate, t, Show::Rate); }},
    {"busy-watts", "WATTS", "A busy node's draw, where a job has no measurement (default: 200)",
     [](Settings& s, Text t) { return quantity(s.busy_watts, Kind::Power, t, Show::Watts); }},
    {"idle-watts", "WATTS", "An idle or booting node's draw (default: 100)",
     [](Settings& s, Text t) { return quantity(s.idle_watts, Kind::Power, t, Show::Watts); }},
    {"power-down", nullptr, "Switch idle nodes off", set_power_down},
    {"threshold", "SHARE", "Keep use of the powered nodes under this (default: 85%)",
     [](Settings& s, Text t) { return quantity(s.threshold, Kind::Share, t, Show::Share); }},
    {"boot-delay", "TIME", "How long a node takes to boot (default: 5min)",
     [](Settings& s, Text t) { return seconds(s.boot_delay, t); }},
});

// 10..40:10kW is 10kW, 20kW, 30kW and 40kW.
std::vector<std::string> expand_range(std::string_view range)
{
    const size_t dots = range.find(".."), colon = range.find(':', dots);
    const size_t unit = std::min(range.find_first_not_of("0123456789.: "), range.size());
    if (colon == range.npos || unit < colon)
        throw std::invalid_argument(quote(range) + " is not a range such as 200..280:20 or 10..40:10kW");
    const double from = parse_quantity(Kind::Plain, range.substr(0, dots));
    const double to = parse_quantity(Kind::Plain, range.substr(dots + 2, colon - dots - 2));
    const double step = parse_quantity(Kind::Plain, range.substr(colon + 1, unit - colon - 1));
    const double steps = (to - from) / step + 1e-9;
    if (!(steps >= 0 && steps < most_variants))
        throw std::invalid_argument(
            fmt::format("{} must rise, in under {} steps", quote(range), most_variants));
    std::vector<std::string> values;
    for (int i = 0; i <= steps; ++i)
        values.push_back(fmt::format("{:.15g}{}", from + i * step, range.substr(unit)));
    return values;
}

std::vector<Variant> sweep(const std::vector<Variant>& variants, std::string_view text)
{
    const std::string name = fold(text.substr(0, text.find('=')));
    const auto* option =
        std::find_if(options.begin(), options.end(), [&](auto& o) { return fold(o.name) == name; });
    if (option == options.end())
        throw std::invalid_argument("replay has no such option");
    std::string key = option->name;
    std::replace(key.begin(), key.end(), '-', '_');
    for (const Item& item : variants.front().swept)
        if (item.key == key)
            throw std::invalid_argument("that option is swept twice");

    std::vector<std::string> values;
    for (const std::string_view part : split(text.substr(std::min(text.find('='), text.size() - 1) + 1), ","))
        for (const std::string& value :
             part.find("..") == part.npos ? std::vector{plain(part)} : expand_range(part))
            values.push_back(value);
    if (values.empty())
        throw std::invalid_argument("give its values, as in procs=200,240");
    if (values.size() * variants.size() > most_variants)
        throw std::invalid_argument(fmt::format("that makes more than {} replays", most_variants));

    std::vector<Variant> result;
    for (const Variant& variant : variants) {
        for (const std::string& value : values) {
            Variant& next = result.emplace_back(variant);
            next.swept.emplace_back(option->set(next.settings, value)).key = key;
        }
    }
    return result;
}

} // namespace

std::span<const ReplayOption> replay_options() { return options; }

std::vector<Variant> variants_of(const Settings& settings, const std::vector<std::string>& sweeps)
{
    std::vector<Variant> variants{{settings, {}}};
    for (const std::string& text : sweeps)
        variants = in_field("--sweep " + text, [&] { return sweep(variants, text); });
    for (const Variant& variant : variants)
        check(variant.settings);
    return variants;
}

} // namespace nagi::jobs

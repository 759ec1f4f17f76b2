#include "tools/mcjobs/charge/tariff.h"

#include "common/duration.h"
#include "tools/mcjobs/text/lines.h"
#include "tools/mcjobs/text/numbers.h"
#include "tools/mcjobs/text/text.h"

#include <fmt/core.h>
#include <ini.h>

#include <set>

namespace nagi::jobs {
namespace {

constexpr double tariff_version = 1;

// The line without its comment and its indent, which inih would take for a continuation.
std::string setting_of(std::string_view line)
{
    std::string text = plain(line);
    if (text.starts_with('#') || text.starts_with(';') || is_filler(text))
        return "";
    return text.erase(std::min({text.find(" #"), text.find(" ;"), text.size()}));
}

class TariffReader {
public:
    explicit TariffReader(const std::string& path) : path_(path), lines_(path) {}

    Tariff read()
    {
        const auto next_line = [](char* buffer, int size, void* self) {
            return static_cast<TariffReader*>(self)->next_line(buffer, size);
        };
        const auto on_setting = [](void* self, const char* section, const char* name,
                                   const char* value) -> int {
            return static_cast<TariffReader*>(self)->on_setting(section, name, value);
        };
        if (!lines_.whole_in_head())
            throw std::runtime_error(path_ + ": a tariff has fewer than 1000 lines");
        const int bad_line = ini_parse_stream(next_line, this, on_setting, this);
        if (bad_line != 0 && (cause_.empty() || static_cast<size_t>(bad_line) < lines_.number()))
            throw std::runtime_error(
                fmt::format("{}:{}: expected [section] or name = value", path_, bad_line));
        if (!cause_.empty())
            throw std::runtime_error(fmt::format("{}:{}: {}", path_, lines_.number(), cause_));
        if (seen_.empty() && prices_.empty())
            throw std::runtime_error(path_ + ": the tariff is empty");
        if (!prices_.empty())
            apply_prices();
        if (!lengths_.empty())
            tariff_.length = lengths_;
        return tariff_;
    }

private:
    // Whoever writes core_hour = 0.05 means that a core-hour costs 0.05. So a tariff with prices
    // has only the other prices, weights and length factors that it names.
    void apply_prices()
    {
        if (!prices_.contains(""))
            throw std::runtime_error(path_ + ": the other queues have no price; give one under [prices]");
        tariff_.elapsed_weight = seen_.contains("elapsedweight") ? tariff_.elapsed_weight : 1;
        tariff_.walltime_weight = seen_.contains("walltimeweight") ? tariff_.walltime_weight : 0;
        tariff_.length = {{0, 1}};
        tariff_.prices = {0, 0, 0};
        for (const auto& [queue, given] : prices_) { // the nameless one comes first
            const Prices& usual = tariff_.prices;
            const Prices own{known_or(given.node, usual.node), known_or(given.core, usual.core),
                             known_or(given.gpu, usual.gpu)};
            (queue.empty() ? tariff_.prices : tariff_.queue_prices[queue]) = own;
        }
    }

    // These two are called from C, so they keep their complaint and end the input.
    char* next_line(char* buffer, int size)
    {
        std::string line;
        if (!cause_.empty() || !lines_.next(line))
            return nullptr;
        line = setting_of(line) + '\n';
        if (std::ssize(line) >= size) {
            cause_ = "the line is too long";
            return nullptr;
        }
        buffer[line.copy(buffer, line.size())] = '\0';
        return buffer;
    }

    bool on_setting(std::string_view section, std::string_view name, std::string_view value)
    {
        constexpr std::string_view quotes = " \"'";
        try {
            set(trim(section), lower(trim(name, quotes)), trim(value, quotes));
        } catch (const std::exception& cause) {
            cause_ = fmt::format("{}: {}", quote(name), cause.what());
        }
        return cause_.empty();
    }

    void set(std::string_view heading, const std::string& name, std::string_view value)
    {
        if (value.empty())
            throw std::invalid_argument("it has no value");
        const std::string section = fold(heading), first_word = fold(heading.substr(0, heading.find(' ')));
        const bool general = section.empty() || section == "tariff";
        if (first_word == "prices" || first_word == "price")
            return set_price(lower(trim(after(heading, " "), " \"")), fold(name), value);
        if (price_named(fold(name)) && !general)
            throw std::invalid_argument("a price belongs under [prices] or [prices QUEUE]");
        if (price_named(fold(name)))
            return set_price("", fold(name), value);
        if (!seen_.insert(general ? fold(name) : section + ' ' + name).second)
            throw std::invalid_argument("it is set twice");
        if (general)
            return set_general(fold(name), value);
        if (section == "queue" || section == "priority")
            (section == "queue" ? tariff_.queue : tariff_.priority)[name] = factor(value);
        else if (section != "length")
            throw std::invalid_argument("its section is not [prices], [length], [queue] or [priority]");
        else if (!lengths_.emplace(parse_duration(name), factor(value)).second)
            throw std::invalid_argument("that length is set twice");
    }

    static double Prices::*price_named(std::string_view key)
    {
        return key == "nodehour"   ? &Prices::node
               : key == "corehour" ? &Prices::core
               : key == "gpuhour"  ? &Prices::gpu
                                   : nullptr;
    }

    void set_price(const std::string& queue, const std::string& key, std::string_view value)
    {
        const auto member = price_named(key);
        if (!member)
            throw std::invalid_argument("it is not node_hour, core_hour or gpu_hour");
        double& price =
            prices_.try_emplace(queue == "default" ? "" : queue, Prices{unknown, unknown, unknown})
                .first->second.*
            member;
        if (known(price))
            throw std::invalid_argument("it is set twice");
        price = factor(value);
    }

    void set_general(const std::string& key, std::string_view value)
    {
        if (key == "elapsedweight")
            tariff_.elapsed_weight = factor(value);
        else if (key == "walltimeweight")
            tariff_.walltime_weight = factor(value);
        else if (key == "shortjob")
            tariff_.short_job = parse_duration(value);
        else if (key == "defaultwalltime")
            tariff_.default_walltime = parse_duration(value);
        else if (key == "defaultgpus")
            tariff_.default_gpus = factor(value);
        else if (key != "version")
            throw std::invalid_argument("it is not version, elapsed_weight, walltime_weight, short_job, "
                                        "default_walltime, default_gpus, node_hour, core_hour or gpu_hour");
        else if (factor(value) != tariff_version)
            throw std::invalid_argument("this mcjobs reads version 1");
    }

    double factor(std::string_view value) { return numbers_.quantity(Kind::Plain, value); }

    const std::string& path_;
    Lines lines_;
    Numbers numbers_;
    Tariff tariff_;
    std::map<double, double> lengths_;
    std::map<std::string, Prices> prices_; // by queue
    std::set<std::string> seen_;
    std::string cause_;
};

} // namespace

double Prices::of_hour(double nodes, double cores, double gpus) const
{
    return (node > 0 ? node * nodes : 0) + (core > 0 ? core * cores : 0) + (gpu > 0 ? gpu * gpus : 0);
}

const Prices& Tariff::prices_in(std::string_view queue_name) const
{
    const auto found = queue_prices.empty() ? queue_prices.end() : queue_prices.find(lower(queue_name));
    return found == queue_prices.end() ? prices : found->second;
}

double Tariff::walltime_of(double elapsed, double walltime) const
{
    return known_or(walltime, known_or(default_walltime, elapsed));
}

double Tariff::length_factor(double walltime) const
{
    const auto covering = length.lower_bound(walltime);
    return covering == length.end() ? length.rbegin()->second : covering->second;
}

double Tariff::hours(double elapsed, double walltime) const
{
    walltime = walltime_of(elapsed, walltime);
    const double seconds =
        elapsed <= short_job ? elapsed : elapsed_weight * elapsed + walltime_weight * walltime;
    return seconds / 3600 * length_factor(walltime);
}

double Tariff::unused_hours(double elapsed, double walltime) const
{
    walltime = walltime_of(elapsed, walltime);
    return elapsed <= short_job
               ? 0
               : walltime_weight * std::max(walltime - elapsed, 0.0) / 3600 * length_factor(walltime);
}

double factor_of(const Tariff::Factors& factors, std::string_view name)
{
    if (factors.empty())
        return 1;
    for (const std::string& key : {lower(name), std::string("default")})
        if (const auto found = factors.find(key); found != factors.end())
            return found->second;
    return 1;
}

Tariff read_tariff(const std::string& path) { return TariffReader(path).read(); }

} // namespace nagi::jobs

#include "tools/mcstage/commands/plan.h"

#include "common/duration.h"
#include "common/size.h"

#include <fmt/core.h>

namespace nagi::stage {
namespace {

std::string decimal(double bytes) { return format_size(bytes, SizeBase::Decimal); }

struct Cycle {
    double copying;
    double staged;   // copying overlaps computing
    double unstaged; // the job waits for each copy
};

Cycle cycle_of(const Campaign& campaign)
{
    const double copying = campaign.bytes / campaign.bandwidth.value();
    return {copying, std::max(copying, campaign.period), copying + campaign.period};
}

} // namespace

Campaign parse_campaign(const std::string& words)
{
    std::string lower = words;
    for (char& letter : lower)
        letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    const auto campaign = [&](size_t size_end, size_t time_start) {
        std::string time = words.substr(time_start);
        if (time.find_first_of("0123456789") == std::string::npos)
            time.insert(0, "1 ");
        return Campaign{
            static_cast<double>(parse_size(words.substr(0, size_end))), parse_duration(time), {}, {}};
    };

    for (const std::string_view joint : {" every ", " per ", " in ", "/"})
        if (const size_t at = lower.find(joint); at != std::string::npos)
            return campaign(at, at + joint.size());
    for (size_t at = 1; at + 1 < words.size(); ++at)
        if (words[at] == ' ' && std::isdigit(static_cast<unsigned char>(words[at + 1])))
            return campaign(at, at + 1);
    throw std::invalid_argument("give a size and a time, as in: mcstage plan 5 PB every 10 hours");
}

double parse_bandwidth(const std::string& text)
{
    const bool per_second = text.ends_with("/s") || text.ends_with("/S");
    const std::string size = text.substr(0, text.size() - (per_second ? 2 : 0));
    const auto bytes = static_cast<double>(parse_size(size));
    if (size.size() > 1 && size.back() == 'b' &&
        std::isupper(static_cast<unsigned char>(size[size.size() - 2])))
        throw std::invalid_argument("bad bandwidth '" + text +
                                    "': that reads as bits; give bytes, as in 10GB/s");
    if (bytes == 0)
        throw std::invalid_argument("bad bandwidth '" + text + "': it must be above 0");
    return bytes;
}

std::string plan_text(const Campaign& campaign)
{
    std::string text = fmt::format("{} every {} needs {}/s\n", decimal(campaign.bytes),
                                   format_duration(campaign.period), decimal(campaign.needed_bandwidth()));
    if (const auto nodes = campaign.nodes)
        text += fmt::format("Each of {} nodes copies {}/s, and writes {} in each period\n", *nodes,
                            decimal(campaign.needed_bandwidth() / *nodes), decimal(campaign.bytes / *nodes));
    if (campaign.bandwidth) {
        const Cycle cycle = cycle_of(campaign);
        text += fmt::format("At {}/s the copying takes {}: a cycle lasts {} with staging and {} without\n",
                            decimal(*campaign.bandwidth), format_duration(cycle.copying),
                            format_duration(cycle.staged), format_duration(cycle.unstaged));
    }
    return text;
}

std::string plan_json(const Campaign& campaign)
{
    std::string fields = fmt::format(R"("bytes": {:.0f}, "period_seconds": {}, "bytes_per_second": {})",
                                     campaign.bytes, campaign.period, campaign.needed_bandwidth());
    if (const auto nodes = campaign.nodes)
        fields += fmt::format(R"(, "nodes": {}, "node_bytes": {}, "node_bytes_per_second": {})", *nodes,
                              campaign.bytes / *nodes, campaign.needed_bandwidth() / *nodes);
    if (campaign.bandwidth) {
        const Cycle cycle = cycle_of(campaign);
        fields += fmt::format(R"(, "copy_seconds": {}, "staged_seconds": {}, "unstaged_seconds": {})",
                              cycle.copying, cycle.staged, cycle.unstaged);
    }
    return R"({"nagi_plan": 1, )" + fields + "}\n";
}

} // namespace nagi::stage

// The bandwidth that a campaign needs from the global file system.
#pragma once

#include <optional>
#include <string>

namespace nagi::stage {

struct Campaign {
    double bytes = 0;  // written in each period
    double period = 0; // seconds of computing
    std::optional<unsigned> nodes;
    std::optional<double> bandwidth; // what the file system gives, in bytes a second

    double needed_bandwidth() const { return bytes / period; }
};

// Reads "5 PB every 10 hours", "5PB per day" or "5PB 10h".
Campaign parse_campaign(const std::string& words);
// Reads a size, with or without "/s".
double parse_bandwidth(const std::string& text);

std::string plan_text(const Campaign& campaign);
std::string plan_json(const Campaign& campaign);

} // namespace nagi::stage

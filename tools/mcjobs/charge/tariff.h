// What a job costs. By default that is in node-hours, and asking for more time than it needs costs more.
#pragma once

#include "tools/mcjobs/model/job.h"

#include <map>

namespace nagi::jobs {

// For an hour of each.
struct Prices {
    double node = 1, core = 0, gpu = 0;

    // Unknown if a count that has a price is.
    double of_hour(double nodes, double cores, double gpus) const;
};

struct Tariff {
    using Factors = std::map<std::string, double>; // by name in lower case, with "default" for the rest

    double elapsed_weight = 0.7, walltime_weight = 0.1;
    double short_job = 300;            // a job no longer than this pays for its elapsed time
    double default_walltime = unknown; // for a job with no limit; if unknown, its elapsed time
    double default_gpus = unknown;     // for a job whose log does not count them
    // Factors by the longest walltime that they cover. The last also covers all beyond.
    std::map<double, double> length{{3600, 0.9}, {24 * 3600, 1}, {48 * 3600, 2}, {96 * 3600, 4}};
    Factors queue, priority;
    Prices prices;
    std::map<std::string, Prices> queue_prices;

    const Prices& prices_in(std::string_view queue_name) const;
    double walltime_of(double elapsed, double walltime) const;
    double length_factor(double walltime) const;
    // The hours that a job pays for, before the factors of the queue and the priority.
    double hours(double elapsed, double walltime) const;
    // Those of them that it pays for the part of its limit that it left unused.
    double unused_hours(double elapsed, double walltime) const;
};

double factor_of(const Tariff::Factors& factors, std::string_view name);

// Throws, naming the line.
Tariff read_tariff(const std::string& path);

} // namespace nagi::jobs

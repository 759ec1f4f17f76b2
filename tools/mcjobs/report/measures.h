// How much of what it reserved a job used, and the classes that follow from that.
#pragma once

#include "tools/mcjobs/model/job.h"

namespace nagi::jobs {

// What one node can do. They turn a job's rates into shares.
struct NodePeaks {
    double flops = unknown, bandwidth = unknown;
};

struct Measures {
    double disk;   // R_D
    double flops;  // R_F
    double memory; // R_M
    double power;  // the peak, in watts a node
};

// All are unknown for a job of under 10 minutes, which mostly shows its start-up.
Measures measures_of(const Job& job, const NodePeaks& peaks);

// These give an index into the names, or -1 if it is not known.
inline constexpr std::string_view quota_names[]{"under 20 GB", "20 to 80 GB", "from 80 GB"};
inline constexpr std::string_view power_names[]{"low", "middle", "high"};
int quota_class(double bytes_per_node);
int power_class(const Measures& measures);

// "3D" for 8x4x2. Any other shape is its own class.
std::string shape_class(const std::string& shape);

// The share of an LWK job's working time that went on waiting for Linux.
double linux_share(const Job& job);

} // namespace nagi::jobs

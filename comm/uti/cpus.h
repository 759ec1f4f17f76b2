// Sets of CPUs, by their Linux numbers.
#pragma once

#include <bitset>
#include <optional>
#include <string_view>

namespace nagi::uti {

// As many as Linux can be built for. The words are laid out as sched_setaffinity() wants them.
using Cpus = std::bitset<8192>;

// Reads a list such as "0,4-7". An empty one is the empty set.
std::optional<Cpus> parse_cpus(std::string_view list);

Cpus own_affinity();

// Linux leaves out the CPUs that the cpuset lacks, and refuses a set that has no other.
bool set_own_affinity(const Cpus& cpus);

} // namespace nagi::uti

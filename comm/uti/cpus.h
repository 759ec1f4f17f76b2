// Sets of CPUs, by their Linux numbers.
#pragma once

#include <sys/types.h>

#include <bitset>
#include <optional>
#include <string_view>

namespace nagi::uti {

// As many as Linux can be built for. The words are laid out as sched_setaffinity() wants them.
using Cpus = std::bitset<8192>;

// Reads a list such as "0,4-7". An empty one is the empty set.
std::optional<Cpus> parse_cpus(std::string_view list);

// Or the number past all, if there is none.
unsigned first_of(const Cpus& cpus);

// Thread 0 is the caller.
Cpus affinity_of(pid_t thread);

// Linux leaves out the CPUs that the cpuset lacks, and refuses a set that has no other.
void set_affinity(pid_t thread, const Cpus& cpus);

} // namespace nagi::uti

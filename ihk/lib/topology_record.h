// Linux forgets the topology of a CPU that it gives away, so a copy is made beforehand. The proxy shows
// it to programs in place of Linux's files.
#pragma once

#include "base/text.h"

namespace nagi {

// Below it, each file has the path of its original. An entry with the sticky bit only holds a place in
// its directory: Linux's own is still true. The number is the version of this layout.
inline constexpr char topology_record[] = "/run/nagi/topology-1";

// A card's is complete: what it lacks, the card does not have.
inline Text<40> record_of_card(unsigned device) { return Text<40>() << topology_record << "-mcd" << device; }

// Call it as root, before a CPU goes offline. The record appears whole or not at all, and one that
// exists is kept, for it knows CPUs that may have gone since. Throws std::system_error.
void record_topology(const char* record = topology_record, const char* root = "/");

// Call it once none of its CPUs is reserved. Throws std::system_error.
void forget_topology(const char* record = topology_record);

} // namespace nagi

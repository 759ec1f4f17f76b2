// mcreboot.sh --check: tries Nagi on this node, beside whatever runs, and leaves nothing behind.
#pragma once

#include "ihk/boot/boot_plan.h"

namespace nagi::ihk {

// Prints the report as it goes, so that a node that hangs shows where. Throws if anything is wrong.
void check_node(BootPlan plan);

} // namespace nagi::ihk

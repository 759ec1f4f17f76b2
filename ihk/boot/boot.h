// All the steps from a plain Linux to a running LWK.
#pragma once

#include "ihk/boot/boot_plan.h"
#include "ihk/cli/worker.h"

namespace nagi::ihk {

// Unless it is loaded already.
void load_driver(Undo& undo);

// Returns the instance's index. Each step goes into `undo`, so the caller chooses whether the LWK stays.
int carry_out(const BootPlan& plan, const Holdings& holdings, bool keep_failed, Undo& undo);

} // namespace nagi::ihk

#pragma once

namespace nagi {

// Returns when every core has called it. For orders that the driver gives to all cores at once: a core serves
// those with no spin lock held, so between two meetings nothing changes but what the order changes.
void meet_all_cores();

} // namespace nagi

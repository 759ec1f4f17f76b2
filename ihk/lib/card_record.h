// No Linux runs on a card, so its topology record is made from what the driver knows.
#pragma once

#include "ihk/abi/admin.h"

namespace nagi {

// It replaces any that is there. Throws std::system_error.
void record_card(const nagi_device_status& card, const char* record);

} // namespace nagi

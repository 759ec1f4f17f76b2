// The warden halts until the driver rings, or its timer runs out.
#pragma once

#include <cstdint>

namespace nagi::stub {

constexpr uint8_t wake_up_vector = 0x20;

void prepare_sleep(uint32_t cycles_khz);

// A ring that has come since the last sleep ends the next at once.
void sleep();
void sleep_a_second_at_most();

} // namespace nagi::stub

// What the stub needs of QEMU's q35 machine, as the firmware has set it up.
#pragma once

#include <cstdint>

#include "ihk/abi/stub.h"

namespace nagi::stub {

uint32_t measure_cycles_khz();

// Fills in the crossing and the number of cores, and gives each of those and the warden its doorbell.
bool connect_to_host(nagi_stub_facts& facts);

} // namespace nagi::stub

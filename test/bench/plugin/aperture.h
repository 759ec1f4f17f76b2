// The other machine's memory, for a plugin in the QEMU of a host or of its card. It is known by where QEMU
// has mapped its file, so no guest has a say in it.
#pragma once

#include "test/bench/plugin/arguments.h"
#include "test/bench/plugin/qemu.h"

#include <optional>

namespace bench::aperture {

// Takes side=host or side=card, which names this machine.
void configure(const Arguments& arguments);
bool is_on_card();

// QEMU maps the file after it has loaded its plugins. Call this for each block that it translates.
void locate();

// The place in the other machine's RAM, if it lies there.
std::optional<uint64_t> offset_of(const void* in_host);
std::optional<uint64_t> offset_of(const QemuPlace& place);

} // namespace bench::aperture

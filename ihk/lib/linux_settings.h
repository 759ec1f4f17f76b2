// What changes in Linux while CPUs are reserved, and how it is put back. Callers hold the AdminLock.
#pragma once

#include <functional>

#include "ihk/lib/lists.h"

namespace nagi::ihk {

// Before the first CPU goes offline.
void prepare_linux();

// The driver gives the LWK the frequency settings that a CPU has as it is taken. So this first puts them
// under the performance governor, and restores any that it changed if `take_cpus` throws.
void take_at_full_speed(const CpuList& cpus, const std::function<void()>& take_cpus);

// Once those CPUs are online again.
void restore_governors(const CpuList& cpus);

// An interrupt that loses all its CPUs is sent to the others for good, so this notes which ones did.
void note_moved_interrupts(const std::function<void()>& take_cpus);

// Once Linux has all its CPUs again. A setting that someone has changed since is left alone.
void restore_linux();

// Whether a command line tells Linux to kill a program that locks the bus. It shows that nowhere else.
bool makes_bus_locks_fatal(const std::string& command_line);

// Whether Linux guards users against speculative execution. The driver has the last word.
bool guards_against_speculation();

} // namespace nagi::ihk

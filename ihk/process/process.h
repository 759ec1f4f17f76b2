// mcstat -p: one process of a job, as it would read about itself in /proc.
#pragma once

#include <optional>
#include <string>

namespace nagi::ihk {

// Writes one file to standard output. With none named, it writes all that the caller may read, with headings.
void show_process(unsigned pid, const std::optional<std::string>& file);

} // namespace nagi::ihk

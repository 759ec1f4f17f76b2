// Memory on the command line: rounded as it must be, and reserved with a display of progress.
#pragma once

#include "ihk/lib/pool.h"

namespace nagi::ihk {

// Rounds up, with a note, each size that is not a multiple of `accepted`.
nagi_amounts typed_memory(std::string_view text, uint64_t accepted = memory_unit);

// For memory that is reserved already, which comes in smaller chunks. A bare "all" covers every node.
nagi_amounts typed_memory_to_release(std::string_view text);

void reserve_showing_progress(const Pool& pool, const nagi_amounts& amounts);

} // namespace nagi::ihk

// What differs on an attached card. Its shared mappings lie in the host's memory.
#pragma once

#include <cstddef>
#include <span>

#include <unistd.h>

#include "ihk/abi/counters.h"
#include "tools/string_copy.h"

namespace nagi::llc {

inline const bool is_on_card = syscall(NAGI_SYS_ON_CARD) == 0;

// The LWK emulates each instruction that stores there, so the fewer the better.
inline void copy_to_host(void* to, std::span<const std::byte> from)
{
    arch::string_copy(to, from.data(), from.size());
}

} // namespace nagi::llc

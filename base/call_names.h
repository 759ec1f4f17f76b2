#pragma once

#include <string_view>

#include "base/call_numbers.h"

namespace nagi {

// Empty for a number that is not in the table.
constexpr std::string_view system_call_name(unsigned number)
{
#define NAMED(name)                                                                                          \
    case __NR_##name:                                                                                        \
        return #name;
#define LOCAL NAMED
#define SPLIT NAMED
#define SHORTCUT NAMED
#define FORWARD NAMED
#define READS NAMED
#define WRITES NAMED
#define CREDS NAMED
#define ADJUSTED NAMED
#define REFUSE(name, error, reason) NAMED(name)
    switch (number) {
#include "base/syscalls.def"
    default:
        return "";
    }
#undef NAMED
}

} // namespace nagi

#pragma once

#include <string_view>

namespace nagi {

// Empty for a number that is not in the table.
constexpr std::string_view system_call_name(unsigned number)
{
#define NAMED(number, name)                                                                                  \
    case number:                                                                                             \
        return #name;
#define LOCAL NAMED
#define SPLIT NAMED
#define SHORTCUT NAMED
#define FORWARD NAMED
#define READS NAMED
#define WRITES NAMED
#define CREDS NAMED
#define ADJUSTED NAMED
#define REFUSE(number, name, error, reason) NAMED(number, name)
    switch (number) {
#include "arch/this/syscalls.def"
    default:
        return "";
    }
#undef NAMED
}

} // namespace nagi

#pragma once

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "comm/llc/support/inlining.h"

namespace nagi::llc {

// A call that is refused throws this. What fails after it has begun ends with a result: minus an errno.
class Error : public std::runtime_error {
public:
    Error(int code, const std::string& cause) : std::runtime_error(cause), code_(code) {}
    int result() const { return -code_; }

private:
    int code_;
};

template <class... Values>
OUT_OF_LINE [[noreturn, gnu::cold]] void fail(int code, fmt::format_string<Values...> cause, Values... values)
{
    throw Error(code, fmt::vformat(cause, fmt::make_format_args(values...)));
}

// For a call that gives an errno, or 0.
inline void check_code(int code, const char* doing)
{
    if (code != 0)
        fail(code, "cannot {}: {}", doing, std::strerror(code));
}

// For a call that sets errno.
inline void check(bool worked, const char* doing) { check_code(worked ? 0 : errno ? errno : EIO, doing); }

} // namespace nagi::llc

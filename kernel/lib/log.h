#pragma once

#include "base/text.h"
#include "ihk/abi/boot.h"

namespace nagi {

using LogLine = Text<200>;

void open_log(nagi_log& log);
LogLine start_log_line();
void write_log(std::string_view line);

template <class... Parts> void log(const Parts&... parts)
{
    LogLine line = start_log_line();
    write_log(((line << ... << parts) << '\n').view());
}

// Makes the rest of the log root's, since it will have addresses.
void make_log_private();

// For a broken invariant. Linux sees the state, stops the other cores and ends the jobs.
[[noreturn]] void panic(std::string_view reason);

} // namespace nagi

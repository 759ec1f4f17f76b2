// The log that Linux reads. It takes no lock, because an NMI may log while the core that it struck was
// logging.
#pragma once

#include "base/atomic.h"
#include "base/text.h"
#include "kernel/hal/boot.h"
#include "kernel/hal/processor.h"

namespace nagi {

using LogLine = Text<200>;

inline nagi_log& shared_log() { return *direct<nagi_log>(PhysAddr{boot_record->log}); }
inline void open_log() { shared_log().private_from = ~__u64{0}; }

// Until the first core has its own state, it is the only one.
inline LogLine start_log_line()
{
    const unsigned cpu = arch::has_own_state()
                             ? arch::this_record()->cpu
                             : direct<nagi_core_record>(PhysAddr{boot_record->cores[0]})->cpu;
    LogLine line;
    line << (cpu < 10 ? "[  " : cpu < 100 ? "[ " : "[") << cpu << "]: ";
    return line;
}

inline void write_log(std::string_view line)
{
    auto at = std::atomic_ref(shared_log().written).fetch_add(line.size());
    order_stores(); // A reader tells by the count whether its copy was overwritten.
    for (const char letter : line)
        shared_log().text[at++ % NAGI_LOG_SIZE] = letter;
}

template <class... Parts> void log(const Parts&... parts)
{
    LogLine line = start_log_line();
    write_log(((line << ... << parts) << '\n').view());
}

// Makes the rest of the log root's, since it will have addresses.
inline void make_log_private()
{
    auto still_public = ~__u64{0};
    std::atomic_ref(shared_log().private_from).compare_exchange_strong(still_public, shared_log().written);
}

// For a broken invariant. Linux sees the state, stops the other cores and ends the jobs.
[[noreturn]] inline void panic(std::string_view reason)
{
    log("panic: ", reason);
    arch::crash_here();
}

} // namespace nagi

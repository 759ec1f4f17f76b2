#include "kernel/lib/log.h"

#include "base/atomic.h"
#include "kernel/boot.h"
#include "lwk/cpu.h"

namespace nagi {
namespace {

nagi_log* shared_log;

} // namespace

void open_log(nagi_log& log)
{
    shared_log = &log;
    log.private_from = ~__u64{0};
}

// Until the first core has its own state, it is the only one.
LogLine start_log_line()
{
    const unsigned cpu = arch::has_own_state()
                             ? arch::this_cpu().record->cpu
                             : direct<nagi_core_record>(PhysAddr{boot_record->cores[0]})->cpu;
    LogLine line;
    line << (cpu < 10 ? "[  " : cpu < 100 ? "[ " : "[") << cpu << "]: ";
    return line;
}

// Lock-free, because an NMI may log while the core that it struck was logging.
void write_log(std::string_view line)
{
    auto at = std::atomic_ref(shared_log->written).fetch_add(line.size());
    for (const char letter : line)
        shared_log->text[at++ % NAGI_LOG_SIZE] = letter;
}

void make_log_private()
{
    auto still_public = ~__u64{0};
    std::atomic_ref(shared_log->private_from).compare_exchange_strong(still_public, shared_log->written);
}

void panic(std::string_view reason)
{
    log("panic: ", reason);
    arch::crash_here();
}

} // namespace nagi

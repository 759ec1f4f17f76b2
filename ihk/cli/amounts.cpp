#include "ihk/cli/amounts.h"

#include <fmt/core.h>

#include <csignal>
#include <future>

#include "common/size.h"
#include "ihk/cli/command.h"

namespace nagi::ihk {
namespace {

using namespace std::chrono_literals;

// Scripts expect silence, so a log gets progress only where the wait is likely to be long.
constexpr uint64_t worth_logging = uint64_t{2} << 30;

void show_progress(const Pool& pool, const std::future<void>& done)
{
    // A signal must reach the thread that reserves, to interrupt it.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);

    const bool on_terminal = isatty(STDERR_FILENO);
    bool must_erase = false;
    while (done.wait_for(on_terminal ? 500ms : 2s) == std::future_status::timeout) {
        const nagi_progress progress = pool.progress();
        const std::string line = fmt::format("reserving memory: {} of {}", format_size(progress.taken),
                                             format_size(progress.wanted));
        if (on_terminal && progress.wanted != 0)
            must_erase = std::fprintf(stderr, "\r%s\033[K", line.c_str()) > 0;
        else if (progress.wanted >= worth_logging)
            say(line);
    }
    if (must_erase)
        std::fputs("\r\033[K", stderr);
}

} // namespace

nagi_amounts typed_memory(std::string_view text, uint64_t accepted)
{
    nagi_amounts amounts = parse_memory(text);
    for (unsigned node = 0; node < NAGI_MAX_NODES; node++) {
        auto& bytes = amounts.bytes[node];
        if (bytes == NAGI_ALL_MEMORY || bytes % accepted == 0)
            continue;
        bytes += memory_unit - bytes % memory_unit;
        say(fmt::format("note: the memory on node {} is rounded up to {} MiB, a multiple of {} MiB", node,
                        bytes >> 20, memory_unit >> 20));
    }
    return amounts;
}

nagi_amounts typed_memory_to_release(std::string_view text)
{
    return means_all(text) ? all_memory() : typed_memory(text, NAGI_CHUNK_ALIGN);
}

void reserve_showing_progress(const Pool& pool, const nagi_amounts& amounts)
{
    // The promise goes first, however we leave, and that ends the display.
    std::future<void> display;
    std::promise<void> done;
    display = std::async(std::launch::async, show_progress, std::cref(pool), done.get_future());
    pool.reserve(amounts);
}

} // namespace nagi::ihk

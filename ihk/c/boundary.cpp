#include "ihk/c/boundary.h"

#include <atomic>
#include <cstdio>
#include <system_error>

namespace nagi::ihk {
namespace {

std::atomic<bool> logs_errors;

int report(const char* function, int number, const char* reason)
{
    if (logs_errors || number == ENOSYS)
        std::fprintf(stderr, "libihk: %s: %s\n", function, reason);
    return -number;
}

} // namespace

HandlersBlocked::HandlersBlocked()
{
    sigset_t handled;
    sigemptyset(&handled);
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action {};
        if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_DFL)
            sigaddset(&handled, number);
    }
    pthread_sigmask(SIG_BLOCK, &handled, &old_mask_);
}

HandlersBlocked::~HandlersBlocked() { pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr); }

int report_failure(const char* function) noexcept
{
    try {
        throw;
    } catch (const Error& error) {
        return report(function, error.number(), error.what());
    } catch (const std::system_error& error) {
        return report(function, error.code().value(), error.what());
    } catch (const std::bad_alloc&) {
        return report(function, ENOMEM, "out of memory");
    } catch (const std::exception& error) {
        return report(function, EINVAL, error.what());
    }
}

void copy_out(const CpuList& numbers, int* items, int count)
{
    copy_out(numbers, items, count, [](uint32_t number) { return static_cast<int>(number); });
}

void copy_out(const Chunks& chunks, ihk_mem_chunk* items, int count)
{
    copy_out(chunks, items, count, [](const nagi_chunk_status& chunk) {
        return ihk_mem_chunk{chunk.size, static_cast<int>(chunk.node)};
    });
}

CpuList cpus_from(const int* cpus, int count)
{
    const std::span array = checked_array(cpus, count, NAGI_MAX_CPUS);
    return {array.begin(), array.end()};
}

nagi_amounts amounts_from(const ihk_mem_chunk* chunks, int count)
{
    nagi_amounts amounts{};
    for (const auto [size, node] : checked_array(chunks, count, most_chunks)) {
        if (node < 0 || node >= NAGI_MAX_NODES)
            throw Error(EINVAL, "there is no node {}", node);
        auto& sum = amounts.bytes[node];
        if (size == NAGI_ALL_MEMORY || sum == NAGI_ALL_MEMORY)
            sum = NAGI_ALL_MEMORY;
        else if (__builtin_add_overflow(sum, size, &sum) || sum == NAGI_ALL_MEMORY)
            throw Error(ENOMEM, "the sizes on node {} are more than any machine has", node);
    }
    return amounts;
}

nagi_amounts amounts_to_release(const ihk_mem_chunk* chunks, int count)
{
    const std::span array = checked_array(chunks, count, most_chunks);
    return !array.empty() && array[0].size == NAGI_ALL_MEMORY ? all_memory() : amounts_from(chunks, count);
}

} // namespace nagi::ihk

int ihk_set_loglevel(IHKLIB_LOGLEVEL level)
{
    nagi::ihk::logs_errors = level >= IHKLIB_LOGLEVEL_ERR;
    return 0;
}

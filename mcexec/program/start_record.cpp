#include "mcexec/program/start_record.h"

#include <fcntl.h>
#include <sys/personality.h>

#include <bit>
#include <charconv>

#include "ihk/abi/job.h"

namespace nagi {
namespace {

constexpr std::string_view prefix = "NAGI_START=";
constexpr int digits = 16;
using Words = std::array<uint64_t, sizeof(StartRecord) / sizeof(uint64_t)>;

// With more than this, or with the old layout, Linux would put the proxy where the program must go.
constexpr rlim_t largest_stack_for_proxy = rlim_t{1} << 30;

// With less, the proxy could not start.
constexpr rlim_t smallest_stack_for_proxy = 128 << 10;

void choose_layout_for_proxy(StartRecord& start)
{
    linux_call(SYS_getrlimit, RLIMIT_STACK, &start.stack_limit);
    rlimit stack = start.stack_limit;
    stack.rlim_cur = std::min(stack.rlim_max,
                              std::clamp(stack.rlim_cur, smallest_stack_for_proxy, largest_stack_for_proxy));
    linux_call(SYS_setrlimit, RLIMIT_STACK, &stack);
    start.personality = linux_call(SYS_personality, ~0U);
    linux_call(SYS_personality, start.personality & ~ADDR_COMPAT_LAYOUT);
}

} // namespace

std::optional<StartRecord> StartRecord::parse(std::string_view text)
{
    Words words;
    if (!text.starts_with(prefix) || text.size() != prefix.size() + words.size() * digits)
        return std::nullopt;
    const char* at = text.data() + prefix.size();
    for (uint64_t& word : words) {
        if (std::from_chars(at, at + digits, word, 16).ptr != at + digits)
            return std::nullopt;
        at += digits;
    }
    return std::bit_cast<StartRecord>(words);
}

void StartRecord::restore_layout_settings() const
{
    linux_call(SYS_setrlimit, RLIMIT_STACK, &stack_limit);
    if (personality & ADDR_COMPAT_LAYOUT)
        linux_call(SYS_personality, linux_call(SYS_personality, ~0U) | ADDR_COMPAT_LAYOUT);
}

long execute_proxy(int proxy, const Program& program, StartRecord start, Word arguments,
                   const char** environment, size_t count)
{
    if (const long error = linux_call(SYS_ioctl, start.ticket, NAGI_TRY_EXEC); error < 0)
        return error;
    if (const long verdict = program.try_on_linux(arguments); verdict != -ECANCELED)
        return verdict;

    start.program = program.descriptor();
    start.loader = program.loader_descriptor();
    start.leading_word_count = program.leading_words().size();
    choose_layout_for_proxy(start);
    Text<prefix.size() + sizeof(Words) * 2 + 1> record;
    record << prefix;
    for (const uint64_t word : std::bit_cast<Words>(start))
        record << Hex{word, digits};

    environment[count++] = program.name();
    for (const char* word : program.leading_words())
        environment[count++] = word;
    environment[count++] = record.c_str();
    environment[count] = nullptr;
    linux_call(SYS_fcntl, start.program, F_SETFD, 0);
    linux_call(SYS_fcntl, start.ticket, F_SETFD, 0);
    if (start.loader >= 0)
        linux_call(SYS_fcntl, start.loader, F_SETFD, 0);
    const long result = linux_call(SYS_execveat, proxy, "", arguments, environment, AT_EMPTY_PATH);
    start.restore_layout_settings();
    return result == -EACCES ? -EREMOTE : result;
}

} // namespace nagi

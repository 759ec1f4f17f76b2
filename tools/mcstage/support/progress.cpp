#include "tools/mcstage/support/progress.h"

#include "common/duration.h"
#include "common/size.h"

#include <algorithm>
#include <system_error>

#include <fmt/core.h>
#include <unistd.h>

namespace nagi::stage {
namespace {

using namespace std::chrono_literals;

std::string size(uint64_t bytes) { return format_size(static_cast<double>(bytes)); }
std::string files(uint64_t count) { return fmt::format("{} file{}", count, count == 1 ? "" : "s"); }
double seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

// File names are the job's to choose, and must not steer the terminal.
std::string printable(std::string text)
{
    std::replace_if(
        text.begin(), text.end(), [](unsigned char letter) { return std::iscntrl(letter); }, '?');
    return text;
}

} // namespace

Progress::Progress(bool quiet) : quiet_(quiet), terminal_(isatty(STDERR_FILENO) == 1) {}

void Progress::copied(uint64_t bytes)
{
    const std::lock_guard lock(mutex_);
    bytes_ += bytes;
}

void Progress::wrote_in_place(uint64_t bytes)
{
    const std::lock_guard lock(mutex_);
    in_place_ += bytes;
}

void Progress::arrived()
{
    const std::lock_guard lock(mutex_);
    ++files_;
    failing_since_.reset();
}

void Progress::failed(const std::string& what, const std::exception& cause)
{
    const std::lock_guard lock(mutex_);
    if (!failing_since_)
        failing_since_ = Clock::now();
    const auto* system = dynamic_cast<const std::system_error*>(&cause);
    if (causes_.insert(system ? system->code().message() : cause.what()).second)
        print(what + ": " + cause.what());
}

Clock::duration Progress::failing_for() const
{
    const std::lock_guard lock(mutex_);
    return failing_since_ ? Clock::now() - *failing_since_ : Clock::duration{};
}

void Progress::set_held(bool held)
{
    const std::lock_guard lock(mutex_);
    if (held_since_)
        held_ += Clock::now() - *held_since_;
    holds_ += held ? 1 : -1;
    held_since_ = holds_ > 0 ? std::optional(Clock::now()) : std::nullopt;
}

void Progress::say(const std::string& message)
{
    const std::lock_guard lock(mutex_);
    print(message);
}

void Progress::show_inputs(uint64_t done, uint64_t total)
{
    const std::lock_guard lock(mutex_);
    if (is_time_to_show())
        show_line(fmt::format("copying inputs: {} of {}", size(done), size(total)));
}

void Progress::show(uint64_t used, uint64_t capacity)
{
    const std::lock_guard lock(mutex_);
    if (is_time_to_show())
        show_line(fmt::format("{}, {} out; local {} of {}{}", files(files_), size(bytes_), size(used),
                              size(capacity), held_since_ ? "; held" : ""));
}

bool Progress::has_moved_any() const
{
    const std::lock_guard lock(mutex_);
    return files_ > 0;
}

void Progress::summarise(const std::string& global)
{
    const std::lock_guard lock(mutex_);
    if (quiet_)
        return;
    std::string line = fmt::format("moved {} ({} copied) to {} in {}", files(files_), size(bytes_), global,
                                   format_duration(seconds(Clock::now() - start_)));
    if (in_place_ > 0)
        line += "; " + size(in_place_) + " written in place";
    if (held_ > Clock::duration{})
        line += "; the job was held for " + format_duration(seconds(held_));
    print(line);
}

bool Progress::is_time_to_show()
{
    if (quiet_ || Clock::now() - shown_ < (terminal_ ? 250ms : 60'000ms))
        return false;
    shown_ = Clock::now();
    return true;
}

void Progress::show_line(const std::string& line)
{
    // Wrapping is off for the line, and the cursor goes back, so the job's output overwrites it.
    if (terminal_)
        std::fputs(fmt::format("\033[?7l\r\033[Kmcstage: {}\r\033[?7h", line).c_str(), stderr);
    else
        print(line);
}

void Progress::print(const std::string& message)
{
    // Not fmt::print, which throws when the log's disk is full.
    const char* const clear = terminal_ && !quiet_ ? "\033[K" : "";
    std::fputs(fmt::format("{}mcstage: {}\n", clear, printable(message)).c_str(), stderr);
}

} // namespace nagi::stage

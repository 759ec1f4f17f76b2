#include "tools/mcnoise/output.h"

#include "common/duration.h"

#include <array>
#include <condition_variable>
#include <filesystem>

#include <fmt/core.h>
#include <unistd.h>

namespace nagi::noise {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

void show(const std::string& line) { std::fputs(("\r\033[K" + line).c_str(), stderr); }

void show_bar(const std::stop_token& stop, const std::string& line, double duration_ns, const Cpus& cpus)
try {
    constexpr size_t width = 20;
    run_on(cpus);
    const auto start = std::chrono::steady_clock::now();
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleep;
    while (!sleep.wait_for(lock, stop, 250ms, [&] { return stop.stop_requested(); })) {
        const std::chrono::duration<double, std::nano> passed = std::chrono::steady_clock::now() - start;
        const double share = std::min(passed.count() / duration_ns, 1.0);
        show(fmt::format("{} [{:<{}}] {:.0f}%", line, std::string(std::lround(share * width), '#'), width,
                         share * 100));
    }
} catch (const std::system_error&) {
    // The spare CPUs have gone, so the line stands still.
}

} // namespace

File temporary_file()
{
    File file(std::tmpfile(), std::fclose);
    if (!file)
        throw std::system_error(errno, std::generic_category(), "cannot make a temporary file");
    return file;
}

std::string read_rest(std::FILE* file, const std::string& name)
{
    constexpr size_t most = 256 << 20;
    std::string text;
    std::array<char, 1 << 16> block;
    while (const size_t size = std::fread(block.data(), 1, block.size(), file))
        if (text.append(block.data(), size).size() > most)
            throw std::runtime_error(name + " is over 256 MiB, which no result is");
    if (std::ferror(file))
        throw std::system_error(errno, std::generic_category(), "cannot read " + name);
    return text;
}

Output::Output(std::string path, std::string_view header) : path_(std::move(path)), header_(header)
{
    if (path_ == "-")
        return;
    std::error_code unknown;
    const fs::file_status status = fs::symlink_status(path_, unknown);
    if (fs::is_directory(path_, unknown)) {
        errno = EISDIR;
        fail();
    }
    if (fs::exists(status) && access(path_.c_str(), W_OK) != 0)
        fail();
    if (fs::exists(status) && !fs::is_regular_file(status))
        return;
    draft_ = fmt::format("{}.{}.part", path_, getpid());
    if (access(fs::absolute(draft_).parent_path().c_str(), W_OK | X_OK) != 0)
        fail();
}

Output::~Output()
{
    if (file_ && !draft_.empty())
        unlink(draft_.c_str());
}

void Output::write(std::string_view text)
{
    if (!file_) {
        if (path_ == "-")
            file_ = {stdout, std::fflush};
        else
            file_.reset(draft_.empty() ? std::fopen(path_.c_str(), "we") : std::fopen(draft_.c_str(), "wxe"));
        if (!file_)
            fail();
        write(header_);
    }
    if (std::fwrite(text.data(), 1, text.size(), file_.get()) != text.size())
        fail();
}

void Output::commit()
{
    write("");
    if (std::fflush(file_.get()) != 0 ||
        (!draft_.empty() &&
         (fsync(fileno(file_.get())) != 0 || std::rename(draft_.c_str(), path_.c_str()) != 0)))
        fail();
    file_.reset();
}

void Output::fail() const
{
    const int error = errno;
    throw std::system_error(error, std::generic_category(),
                            path_ == "-" ? "cannot write the output" : "cannot write '" + path_ + "'");
}

Progress::Progress(const std::string& subject, double duration_ns, const Cpus& spare, bool quiet)
    : shown_(!quiet && isatty(STDERR_FILENO) == 1)
{
    if (!shown_)
        return;
    const std::string line = fmt::format("measuring {} for {}", subject, format_duration(duration_ns / 1e9));
    show(line);
    if (!spare.empty())
        updater_ = std::jthread(show_bar, line, duration_ns, spare);
}

Progress::~Progress()
{
    updater_ = {};
    if (shown_)
        show("");
}

} // namespace nagi::noise

#include "ihk/lib/record_draft.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace nagi {
namespace {

namespace fs = std::filesystem;

constexpr mode_t file_mode = 0444;
constexpr mode_t directory_mode = 0755;

} // namespace

void check_recording(bool done, const fs::path& path)
{
    if (!done)
        throw std::system_error(errno, std::generic_category(), "cannot record " + path.string());
}

void RecordDraft::publish(const Path& record, const std::function<void(RecordDraft&)>& fill)
{
    if (fs::exists(record))
        return;
    const fs::path parent = record.parent_path();
    if (fs::create_directory(parent))
        check_recording(chmod(parent.c_str(), directory_mode) == 0, parent);

    std::string folder = record.string() + ".XXXXXX";
    check_recording(mkdtemp(folder.data()) != nullptr, record);
    try {
        RecordDraft draft(folder);
        fill(draft);
        check_recording(chmod(folder.c_str(), directory_mode) == 0, folder);
        if (rename(folder.c_str(), record.c_str()) != 0) {
            check_recording(errno == ENOTEMPTY || errno == EEXIST, record); // Another caller came first.
            fs::remove_all(folder);
        }
    } catch (...) {
        std::error_code ignored;
        fs::remove_all(folder, ignored);
        throw;
    }
}

void RecordDraft::make_directory(const Path& path, mode_t mark)
{
    const fs::path made = folder_ / path;
    check_recording(mkdir(made.c_str(), 0700) == 0 && chmod(made.c_str(), directory_mode | mark) == 0, made);
}

// Most files repeat another. A hard link is quicker to make, and takes no page of memory.
void RecordDraft::make_file(const Path& path, const std::string& text, mode_t mark)
{
    const fs::path made = folder_ / path;
    const auto [first, is_new] = written_.try_emplace({text, mark}, made);
    if (!is_new) {
        check_recording(link(first->second.c_str(), made.c_str()) == 0, made);
        return;
    }
    const int file = open(made.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    check_recording(file >= 0, made);
    errno = ENOSPC; // A short write sets none.
    const bool done =
        write(file, text.data(), text.size()) == std::ssize(text) && fchmod(file, file_mode | mark) == 0;
    check_recording(close(file) == 0 && done, made);
}

void RecordDraft::make_link(const Path& path, const Path& target)
{
    fs::create_symlink(target, folder_ / path);
}

} // namespace nagi

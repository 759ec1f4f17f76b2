// Files and descriptors. Every failure is thrown as a std::system_error.
#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace nagi::stage {

namespace fs = std::filesystem;
using Metadata = struct stat;

constexpr const char* access_acl = "system.posix_acl_access";
constexpr const char* default_acl = "system.posix_acl_default";

// Throws errno as "cannot ACTION 'PATH': REASON".
[[noreturn]] void fail(std::string_view action, const std::string& path);
[[noreturn]] void refuse(int error);
// EIO for what is no std::system_error.
int errno_of(const std::exception& error);

template <class Result> Result must(Result result, std::string_view action, const std::string& path)
{
    if (result < 0)
        fail(action, path);
    return result;
}

template <class Action> class AtExit {
public:
    explicit AtExit(Action action) : action_(std::move(action)) {}
    AtExit(const AtExit&) = delete;
    ~AtExit() { action_(); }

private:
    Action action_;
};

class Fd {
public:
    Fd() = default;
    explicit Fd(int fd) : fd_(fd) {}
    Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Fd& operator=(Fd&& other) noexcept
    {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Fd();

    int get() const { return fd_; }
    // Leads to the file even when it has no name.
    std::string path() const { return "/proc/self/fd/" + std::to_string(fd_); }

private:
    int fd_ = -1;
};

Fd open_file(const std::string& path, int flags, mode_t mode = 0600);
// Short only at the end of the file.
size_t read_at(const Fd& file, std::span<char> buffer, uint64_t offset, const std::string& name);
void write_at(const Fd& file, std::string_view bytes, uint64_t offset, const std::string& name);
void sync_directory(const std::string& path);
// False if `to` exists. Of two nodes that try at once, one wins.
bool rename_new(const std::string& from, const std::string& to);
bool is_within(const fs::path& path, const fs::path& directory);
std::string join(const std::string& directory, const std::string& name);
std::string parent_of(const std::string& path);

// Of the name itself, not of what a link leads to. Empty if there is no such name.
std::optional<Metadata> metadata_of(const std::string& path);
Metadata metadata_of(const Fd& file);
int64_t nanoseconds(const timespec& time);
timespec time_from(int64_t nanoseconds);
timespec time_now();
// As far as its owner's rights allow.
void set_modified(const std::string& path, const timespec& time);

// Tells one version of a file from the next.
struct Stamp {
    uint64_t inode = 0;
    uint64_t size = 0;
    int64_t modified = 0;

    Stamp() = default;
    explicit Stamp(const Metadata& meta)
        : inode(meta.st_ino), size(meta.st_size), modified(nanoseconds(meta.st_mtim))
    {
    }
    auto operator<=>(const Stamp&) const = default; // NOLINT(modernize-use-nullptr): a false alarm
    bool looks_like(const Stamp& other) const { return size == other.size && modified == other.modified; }
};

struct DirEntry {
    std::string name;
    uint64_t inode;
    mode_t type; // 0 if the file system does not say
};
// std::filesystem's iterator gives no inode numbers, which the view must pass on.
std::vector<DirEntry> list(const std::string& directory);

// These two follow links.
std::optional<std::string> attribute(const std::string& path, const std::string& name);
std::vector<std::string> attribute_names(const std::string& path);

// The process that holds the lock of try_lock(), if another does.
std::optional<int> lock_holder(const Fd& file);
bool try_lock(const Fd& file);

// How many copies are made at once.
constexpr unsigned copiers = 4;
// Calls `work` for each index below `count`, and throws the first failure.
void in_parallel(size_t count, const std::function<void(size_t)>& work);

} // namespace nagi::stage

#include "tools/mcstage/support/files.h"

#include <array>
#include <atomic>
#include <future>
#include <memory>
#include <system_error>

#include <dirent.h>
#include <sys/xattr.h>

namespace nagi::stage {
namespace {

constexpr int64_t second = 1'000'000'000;

struct flock whole_file()
{
    struct flock lock = {};
    lock.l_type = F_WRLCK;
    return lock;
}

template <class Get> std::optional<std::string> fetch_sized(const std::string& path, Get get)
{
    const ssize_t size = get(nullptr, 0);
    if (size < 0 && (errno == ENODATA || errno == ENOTSUP))
        return std::nullopt;
    std::string value(must(size, "read the attributes of", path), '\0');
    if (size > 0)
        value.resize(must(get(value.data(), value.size()), "read the attributes of", path));
    return value;
}

} // namespace

void fail(std::string_view action, const std::string& path)
{
    const int error = errno;
    throw std::system_error(error, std::generic_category(),
                            "cannot " + std::string(action) + " '" + path + "'");
}

void refuse(int error) { throw std::system_error(error, std::generic_category()); }

int errno_of(const std::exception& error)
{
    const auto* system = dynamic_cast<const std::system_error*>(&error);
    return system ? system->code().value() : EIO;
}

Fd::~Fd()
{
    if (fd_ >= 0)
        close(fd_);
}

Fd open_file(const std::string& path, int flags, mode_t mode)
{
    return Fd(must(open(path.c_str(), flags | O_CLOEXEC, mode), flags & O_CREAT ? "create" : "open", path));
}

size_t read_at(const Fd& file, std::span<char> buffer, uint64_t offset, const std::string& name)
{
    size_t done = 0;
    for (ssize_t size = 1; size > 0 && done < buffer.size(); done += size)
        size = must(pread(file.get(), &buffer[done], buffer.size() - done, static_cast<off_t>(offset + done)),
                    "read", name);
    return done;
}

void write_at(const Fd& file, std::string_view bytes, uint64_t offset, const std::string& name)
{
    for (size_t done = 0; done < bytes.size();)
        done += must(pwrite(file.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done)),
                     "write", name);
}

void sync_directory(const std::string& path)
{
    const Fd directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    // A drop box can be written but not opened. EINVAL comes from network file systems, whose directory
    // changes are synchronous anyway.
    if (directory.get() < 0 && errno == EACCES)
        sync();
    else if (fsync(must(directory.get(), "open", path)) != 0 && errno != EINVAL)
        fail("sync", path);
}

bool rename_new(const std::string& from, const std::string& to)
{
    if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0)
        return true;
    // NFS and Lustre lack that flag. Directories, and some file systems, lack hard links too.
    if (errno == EINVAL && link(from.c_str(), to.c_str()) == 0)
        return must(unlink(from.c_str()), "remove", from) == 0;
    if (errno == EPERM || errno == ENOTSUP)
        return !metadata_of(to) && must(rename(from.c_str(), to.c_str()), "create", to) == 0;
    if (errno != EEXIST)
        fail("create", to);
    return false;
}

bool is_within(const fs::path& path, const fs::path& directory)
{
    return std::mismatch(directory.begin(), directory.end(), path.begin(), path.end()).first ==
           directory.end();
}

std::string join(const std::string& directory, const std::string& name)
{
    return directory.empty() ? name : directory + '/' + name;
}

std::string parent_of(const std::string& path)
{
    const size_t slash = path.rfind('/');
    return path.substr(0, slash == std::string::npos ? 0 : slash);
}

std::optional<Metadata> metadata_of(const std::string& path)
{
    Metadata meta = {};
    if (lstat(path.c_str(), &meta) == 0)
        return meta;
    if (errno != ENOENT && errno != ENOTDIR)
        fail("examine", path);
    return std::nullopt;
}

Metadata metadata_of(const Fd& file)
{
    Metadata meta = {};
    if (fstat(file.get(), &meta) != 0)
        fail("examine", file.path());
    return meta;
}

int64_t nanoseconds(const timespec& time)
{
    // Unsigned, because a file may be dated beyond what 64 bits of nanoseconds hold.
    return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * second + time.tv_nsec);
}

timespec time_from(int64_t nanoseconds)
{
    const int64_t fraction = (nanoseconds % second + second) % second;
    return {(nanoseconds - fraction) / second, fraction};
}

timespec time_now()
{
    timespec now = {};
    // The clock by which Linux dates files.
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now;
}

void set_modified(const std::string& path, const timespec& time)
{
    const std::array times{timespec{0, UTIME_OMIT}, time};
    utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
}

std::vector<DirEntry> list(const std::string& directory)
{
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(directory.c_str()), closedir);
    std::vector<DirEntry> entries;
    while (const dirent* entry = stream ? (errno = 0, readdir(stream.get())) : nullptr)
        if (const std::string_view name = entry->d_name; name != "." && name != "..")
            entries.push_back({entry->d_name, entry->d_ino, static_cast<mode_t>(DTTOIF(entry->d_type))});
    if (errno != 0)
        fail("list", directory);
    return entries;
}

std::optional<std::string> attribute(const std::string& path, const std::string& name)
{
    return fetch_sized(path,
                       [&](char* to, size_t size) { return getxattr(path.c_str(), name.c_str(), to, size); });
}

std::vector<std::string> attribute_names(const std::string& path)
{
    const std::string all = fetch_sized(path, [&](char* to, size_t size) {
                                return listxattr(path.c_str(), to, size);
                            }).value_or("");
    std::vector<std::string> names;
    for (size_t at = 0; at < all.size(); at += names.back().size() + 1)
        names.emplace_back(&all[at]);
    return names;
}

std::optional<int> lock_holder(const Fd& file)
{
    struct flock lock = whole_file();
    if (fcntl(file.get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
        return std::nullopt;
    return lock.l_pid;
}

bool try_lock(const Fd& file)
{
    struct flock lock = whole_file();
    return fcntl(file.get(), F_SETLK, &lock) == 0;
}

void in_parallel(size_t count, const std::function<void(size_t)>& work)
{
    std::atomic<size_t> next = 0;
    std::vector<std::future<void>> workers(std::min<size_t>(copiers, count));
    for (std::future<void>& worker : workers)
        worker = std::async(std::launch::async, [&] {
            for (size_t index = next++; index < count; index = next++)
                work(index);
        });
    for (std::future<void>& worker : workers)
        worker.get();
}

} // namespace nagi::stage

#include "tools/mcstage/copy/draft.h"

#include <array>
#include <atomic>
#include <cstring>
#include <random>
#include <set>

#include <fmt/core.h>
#include <sys/xattr.h>
#include <xxhash.h>

namespace nagi::stage {
namespace {

constexpr size_t chunk_size = 1 << 20;
// Up to this many files are synced one by one, which does not wait for other programs' writes.
constexpr size_t few = 8;

std::span<char> chunk_buffer(uint64_t wanted)
{
    thread_local const auto buffer = std::make_unique_for_overwrite<char[]>(chunk_size);
    return {buffer.get(), std::min<uint64_t>(wanted, chunk_size)};
}

bool is_zero(std::string_view chunk)
{
    return chunk.front() == 0 && std::memcmp(chunk.data(), chunk.data() + 1, chunk.size() - 1) == 0;
}

// Leaves holes where whole pages are zero.
void write_sparse(const Fd& file, std::string_view chunk, uint64_t offset, const std::string& name)
{
    constexpr size_t page = 4096;
    for (size_t start = 0, end = 0; start < chunk.size(); start = end + page) {
        for (end = start; end < chunk.size() && !is_zero(chunk.substr(end, page));)
            end += page;
        write_at(file, chunk.substr(start, end - start), offset + start, name);
    }
}

} // namespace

bool is_own_name(std::string_view name)
{
    constexpr std::string_view prefix = ".mcstage-";
    constexpr size_t id_end = prefix.size() + 16;
    return name == store_name || (name.starts_with(prefix) && name.size() >= id_end &&
                                  name.find_first_not_of("0123456789abcdef", prefix.size()) >= id_end);
}

std::string random_id()
{
    std::random_device random;
    return fmt::format("{:08x}{:08x}", random(), random());
}

std::string draft_path(const std::string& directory, const std::string& run_id)
{
    static std::atomic<uint64_t> count = 0;
    return fmt::format("{}/.mcstage-{}.{}.part", directory, run_id, ++count);
}

Source::Source(const std::string& path, bool packed) : path(path)
{
    must(lstat(path.c_str(), &meta), "open", path);
    if (S_ISLNK(meta.st_mode))
        target = fs::read_symlink(path);
    if (!S_ISREG(meta.st_mode) && !S_ISDIR(meta.st_mode))
        return;
    file_ = open_file(path, O_RDONLY | O_NOFOLLOW | (meta.st_uid == geteuid() ? O_NOATIME : 0));
    meta = metadata_of(file_);
    // The others, such as security labels and striping, are each file system's own.
    for (const std::string& name : attribute_names(path))
        if (name.starts_with("user.") || name == access_acl || name == default_acl)
            attributes[name] = attribute(path, name).value_or("");
    if (packed)
        meta.st_size = static_cast<off_t>(unpacker_.emplace(file_, path).size());
}

size_t Source::read(std::span<char> buffer, uint64_t offset)
{
    return unpacker_ ? unpacker_->read(buffer, offset) : read_at(file_, buffer, offset, path);
}

uint64_t Source::skip_hole(uint64_t offset) const
{
    const off_t data =
        unpacker_ ? static_cast<off_t>(offset) : lseek(file_.get(), static_cast<off_t>(offset), SEEK_DATA);
    return data >= 0 ? data : errno == ENXIO ? meta.st_size : offset;
}

bool Source::same_contents(Source& other)
{
    if (meta.st_size != other.meta.st_size || target != other.target ||
        (meta.st_mode & S_IFMT) != (other.meta.st_mode & S_IFMT))
        return false;
    const uint64_t size = S_ISREG(meta.st_mode) ? meta.st_size : 0;
    for (uint64_t offset = 0; offset < size; offset += chunk_size) {
        std::string mine(std::min(size - offset, chunk_size), '\0'), theirs = mine;
        if (read(mine, offset) != other.read(theirs, offset) || mine != theirs)
            return false;
    }
    return true;
}

void Source::give_attributes(const Fd& to, const std::string& name) const
{
    const Metadata fresh = metadata_of(to);
    mode_t mode = meta.st_mode & ALLPERMS;
    // The rights that went with an owner or a group are not for whoever takes their place.
    if (fresh.st_gid != meta.st_gid && fchown(to.get(), -1, meta.st_gid) != 0)
        mode &= ~(S_ISGID | (S_IRWXG & ~(mode << 3)));
    if (fresh.st_uid != meta.st_uid && fchown(to.get(), meta.st_uid, -1) != 0)
        mode &= ~S_ISUID;
    if (!attributes.contains(access_acl))
        fremovexattr(to.get(), access_acl);
    // Backwards, so that an ACL comes last: it may take away the right to set the others.
    for (auto at = attributes.rbegin(); at != attributes.rend(); ++at)
        if (fsetxattr(to.get(), at->first.c_str(), at->second.data(), at->second.size(), 0) != 0 &&
            (errno != ENOTSUP || at->first == access_acl))
            fail("set " + at->first + " of", name);
    const std::array times{meta.st_atim, meta.st_mtim};
    must(fchmod(to.get(), mode), "set the mode of", name);
    must(futimens(to.get(), times.data()), "set the time of", name);
}

Draft::Draft(Source& source, std::string path, const OnChunk& on_chunk, Packing packing,
             const std::string& store)
    : path_(std::move(path)), packing_(packing), size_(source.meta.st_size)
{
    const Metadata& meta = source.meta;
    if (!S_ISREG(meta.st_mode)) {
        must(S_ISLNK(meta.st_mode) ? symlink(source.target.c_str(), path_.c_str())
                                   : mknod(path_.c_str(), meta.st_mode, meta.st_rdev),
             "create", path_);
        if (!S_ISLNK(meta.st_mode))
            chmod(path_.c_str(), meta.st_mode & ACCESSPERMS);
        const std::array times{meta.st_atim, meta.st_mtim};
        utimensat(AT_FDCWD, path_.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
        return;
    }
    file_ = open_file(path_, O_RDWR | O_CREAT | O_EXCL);
    // So that the check leaves the access time, where that is allowed.
    fcntl(file_.get(), F_SETFL, O_NOATIME);
    try {
        write(source, on_chunk, store);
        source.give_attributes(file_, path_);
    } catch (...) {
        unlink(path_.c_str());
        throw;
    }
}

Draft::Draft(const std::string& file, std::string path) : path_(std::move(path))
{
    must(link(file.c_str(), path_.c_str()), "make a hard link to", file);
}

Draft::~Draft()
{
    if (!renamed_)
        unlink(path_.c_str());
}

void Draft::write(Source& source, const OnChunk& on_chunk, const std::string& store)
{
    std::optional<Packer> packer;
    if (is_packed())
        packer.emplace(file_, path_, packing_, store);
    const bool sparse = !packer && source.meta.st_blocks * 512 < source.meta.st_size;
    for (uint64_t offset = 0; (offset = sparse ? source.skip_hole(offset) : offset) < size_;) {
        const std::span<char> buffer = chunk_buffer(size_ - offset);
        if (source.read(buffer, offset) != buffer.size())
            throw std::runtime_error("'" + source.path + "' shrank while it was copied");
        const std::string_view chunk(buffer.data(), buffer.size());
        digest_ = XXH3_64bits_withSeed(chunk.data(), chunk.size(), digest_);
        if (stretches_.empty() || stretches_.back().second != offset)
            stretches_.emplace_back(offset, offset);
        stretches_.back().second += chunk.size();

        if (!packer)
            (sparse ? write_sparse : write_at)(file_, chunk, offset, path_);
        // Only a hint: the storage works while the next chunk is read.
        if (!packer && size_ >= chunk_size)
            sync_file_range(file_.get(), static_cast<off_t>(offset), std::ssize(chunk),
                            SYNC_FILE_RANGE_WRITE);
        on_chunk(packer ? packer->add(chunk) : chunk.size());
        offset += chunk.size();
    }
    if (packer)
        on_chunk(packer->finish());
    if (sparse)
        must(ftruncate(file_.get(), static_cast<off_t>(size_)), "write", path_);
}

void Draft::rename_to(const std::string& name)
{
    must(rename(path_.c_str(), name.c_str()), "create", name);
    // Between two names of one file, rename() does nothing.
    renamed_ = file_.get() >= 0;
}

bool Draft::rename_to_new(const std::string& name) { return renamed_ = rename_new(path_, name); }

void Draft::sync(const std::vector<Draft*>& drafts)
{
    std::set<dev_t> synced;
    for (const Draft* draft : drafts) {
        const int file = draft->file_.get();
        if (file < 0)
            continue;
        // The names of its blocks are in many directories.
        if (drafts.size() <= few && !draft->packing_.dedup)
            must(fsync(file), "write", draft->path_);
        else if (synced.insert(metadata_of(draft->file_).st_dev).second)
            must(syncfs(file), "write", draft->path_);
        // Otherwise the check would only read back the page cache. The hint lets many small reads overlap.
        posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
        posix_fadvise(file, 0, chunk_size, POSIX_FADV_WILLNEED);
    }
}

void Draft::check(const OnChunk& on_chunk) const
{
    if (file_.get() < 0)
        return;
    std::optional<Unpacker> unpacker;
    if (is_packed())
        unpacker.emplace(file_, path_);
    bool whole = (unpacker ? unpacker->size() : metadata_of(file_).st_size) == size_;
    uint64_t digest = 0;
    for (const auto& [start, end] : stretches_)
        for (uint64_t offset = start; whole && offset < end; offset += chunk_size) {
            const std::span<char> buffer = chunk_buffer(end - offset);
            whole = (unpacker ? unpacker->read(buffer, offset) : read_at(file_, buffer, offset, path_)) ==
                    buffer.size();
            digest = XXH3_64bits_withSeed(buffer.data(), buffer.size(), digest);
            on_chunk(0);
        }
    if (!whole || digest != digest_)
        throw std::runtime_error("the copy in '" + parent_of(path_) + "' read back different");
}

void sync_directories(const std::vector<std::string>& directories)
{
    std::set<dev_t> synced;
    for (const std::string& path : directories) {
        const Fd directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        // Another node has renamed or removed it, which the caller will find out.
        if (directory.get() < 0 && errno == ENOENT)
            continue;
        if (directories.size() <= few || directory.get() < 0)
            sync_directory(path);
        else if (synced.insert(metadata_of(directory).st_dev).second)
            must(syncfs(directory.get()), "sync", path);
    }
}

} // namespace nagi::stage

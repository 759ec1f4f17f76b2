#include "mcexec/proxy/view/redirect.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>

#include "mcexec/proxy/view/page_files.h"
#include "mcexec/proxy/view/snapshot.h"

namespace nagi::view {
namespace {

bool only_reads(uint64_t flags) { return (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == O_RDONLY; }

// The files of /proc and /sys have no device and no blocks, and the record's place holders are sticky.
// Unlike fstatfs, this never waits for a file server.
bool may_mislead(int descriptor)
{
    struct statx facts = {};
    if (linux_call(SYS_statx, descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MODE, &facts) < 0)
        return false;
    return (facts.stx_dev_major == 0 && facts.stx_blocks == 0) || (facts.stx_mode & S_ISVTX) != 0;
}

// Without this, each new file of tmpfs would cost a look at its path.
bool may_lie_in_proc(int descriptor)
{
    constexpr uint32_t block_size_of_proc = 1024;
    struct statx facts = {};
    return linux_call(SYS_statx, descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &facts) == 0 &&
           facts.stx_dev_major == 0 && facts.stx_blksize == block_size_of_proc;
}

long examine_writable(Shadow& shadow, long opened)
{
    const int descriptor = static_cast<int>(opened);
    if (Path name; opened >= 0 && may_lie_in_proc(descriptor) && name.locate(descriptor) >= 0)
        mark_if_page_file(shadow, descriptor, name.view());
    return opened;
}

// The program keeps the number that Linux chose, which was the lowest free.
long replace(Descriptor opened, const Descriptor& substitute, int flags)
{
    if (!substitute)
        return substitute.get();
    if (flags & O_NONBLOCK)
        linux_call(SYS_fcntl, substitute.get(), F_SETFL, O_NONBLOCK);
    const long result = linux_call(SYS_dup3, substitute.get(), opened.get(), flags & O_CLOEXEC);
    return result < 0 ? result : opened.release();
}

// As /proc/PID/cwd and /proc/PID/fd/N do.
bool may_name_open_file(string_view link)
{
    string_view name = after_last(link, '/');
    return name == "cwd" || (take_number(name) && name.empty());
}

} // namespace

int Redirector::directory_of(PathArgument path) const
{
    return path.index == 0 ? AT_FDCWD : static_cast<int>(call_.args[0]);
}

bool Redirector::make_logical(Path& name) const
{
    return topology_.make_logical(name) || name_snapshots_file(name);
}

bool Redirector::find_hidden(PathArgument path, Path& logical) const
{
    const int directory = directory_of(path);
    Path given;
    return given.copy_from_program(call_.args[path.index]) > 0 &&
           topology_.may_be_hidden(directory, given, path.follow) &&
           topology_.resolve(directory, given, path.follow, logical) &&
           (Topology::covers(logical.view()) || topology_.starts_inside(directory, given));
}

bool Redirector::may_be_replaced(PathArgument path) const
{
    Path given;
    return given.copy_from_program(call_.args[path.index]) > 0 && topology_.may_be_replaced(given);
}

// Makes the call on the hidden file, if there is one.
std::optional<long> Redirector::repeat(PathArgument path)
{
    Path logical;
    if (!find_hidden(path, logical))
        return std::nullopt;
    Path recorded;
    const Path& actual = topology_.find_recorded(logical.view(), recorded) ? recorded : logical;
    nagi_request call = call_;
    call.args[path.index] = reinterpret_cast<uint64_t>(actual.c_str());
    return shadow_.forward(call);
}

// Linux must not go first where a card differs, for what chdir and readlink have done cannot be mended.
long Redirector::look_up(PathArgument path)
{
    if (const auto on_card = topology_.is_card() && may_be_replaced(path) ? repeat(path) : std::nullopt)
        return *on_card;
    const long result = shadow_.forward(call_);
    return result == -ENOENT ? repeat(path).value_or(result) : result;
}

long Redirector::substitute(Descriptor opened, const Path& logical, int flags)
{
    if (Path recorded; topology_.find_recorded(logical.view(), recorded))
        return replace(std::move(opened), recorded.open(O_RDONLY | O_CLOEXEC), flags);
    mark_if_page_file(shadow_, opened.get(), logical.view());
    if (const std::optional<File> file = find_file(shadow_, logical.view())) {
        const Descriptor snapshot = take_snapshot(*file, logical.view(), opened.get());
        shadow_.forget_io();
        return replace(std::move(opened), snapshot, flags);
    }
    return opened.release();
}

long Redirector::open_hidden(PathArgument path, int flags)
{
    Path logical;
    if (!find_hidden(path, logical))
        return -ENOENT;
    if (Path recorded; topology_.find_recorded(logical.view(), recorded))
        return recorded.open(flags).release();
    Descriptor opened = logical.open(flags);
    return opened && (flags & O_PATH) == 0 ? substitute(std::move(opened), logical, flags) : opened.release();
}

long Redirector::examine(Descriptor opened, PathArgument path, int flags)
{
    Path name;
    if (name.locate(opened.get()) < 0)
        return opened.release();
    if (Path recorded;
        (flags & O_PATH) && topology_.replaces(name.view()) && topology_.find_recorded(name.view(), recorded))
        return replace(std::move(opened), recorded.open(flags), flags & O_CLOEXEC);
    if (!topology_.contains(name.view()))
        return flags & O_PATH ? opened.release() : substitute(std::move(opened), name, flags);

    // The path led through a recorded directory, and Linux has stayed in the record.
    if (!find_hidden(path, name))
        return opened.release();
    opened = Descriptor();
    return open_hidden(path, flags);
}

std::optional<long> Redirector::open(unsigned path_index, uint64_t flags)
{
    const PathArgument path{path_index, (flags & O_NOFOLLOW) == 0};
    const long result = shadow_.forward(call_);
    if (!only_reads(flags))
        return examine_writable(shadow_, result);
    if (result == -ENOENT)
        return open_hidden(path, static_cast<int>(flags));
    if (result < 0 || !may_mislead(static_cast<int>(result)))
        return result;
    return examine(Descriptor(result), path, static_cast<int>(flags));
}

std::optional<long> Redirector::open_with_how()
{
    open_how how{};
    if (copy_from_program(&how, call_.args[2], sizeof how) < 0)
        return std::nullopt;
    if (how.resolve == 0 || !only_reads(how.flags))
        return open(1, how.flags);

    // Only Linux can apply these rules, so a file that it does not find stays missing.
    Descriptor opened(shadow_.forward(call_));
    Path name;
    if (!opened || (how.flags & O_PATH) != 0 || !may_mislead(opened.get()) || name.locate(opened.get()) < 0)
        return opened.release();
    return substitute(std::move(opened), name, static_cast<int>(how.flags));
}

// Not mended afterwards, for programs rely on the rest of the buffer staying as it was.
long Redirector::read_link(unsigned path_index)
{
    const PathArgument path{path_index, false};
    const int room = static_cast<int>(call_.args[path_index + 2]);
    Path link;
    Path target;
    if (room <= 0 || link.copy_from_program(call_.args[path_index]) <= 0 ||
        !may_name_open_file(link.view()) || target.read_link(link.c_str(), directory_of(path)) < 0 ||
        !make_logical(target))
        return look_up(path);
    const long size = std::min<long>(room, static_cast<long>(target.size()));
    return copy_to_program(call_.args[path_index + 1], target.c_str(), size) < 0 ? -EFAULT : size;
}

// From a recorded directory, Linux would find ".." in the record.
long Redirector::change_directory()
{
    const PathArgument path{0};
    Path given;
    if (given.copy_from_program(call_.args[0]) > 0 && topology_.starts_inside(AT_FDCWD, given))
        return repeat(path).value_or(-ENOENT);
    return look_up(path);
}

std::optional<long> Redirector::get_directory()
{
    Path directory;
    if (directory.locate(AT_FDCWD) < 0 || !topology_.make_logical(directory))
        return std::nullopt;
    const size_t size = directory.size() + 1;
    if (size > call_.args[1])
        return -ERANGE;
    return copy_to_program(call_.args[0], directory.c_str(), size) < 0 ? -EFAULT : static_cast<long>(size);
}

// Careful programs check that what they opened in /proc or /sys really lies there.
std::optional<long> Redirector::describe_file_system()
{
    Path name;
    const int descriptor = static_cast<int>(call_.args[0]);
    if (descriptor < 0 || name.locate(descriptor) < 0 || !make_logical(name))
        return std::nullopt;
    if (Topology::covers(name.view()))
        name = Path(name.view().starts_with("/proc") ? "/proc" : "/sys");
    const long result = linux_call(SYS_statfs, name.c_str(), call_.args[1]);
    return result == -ENOENT ? std::nullopt : std::optional(result);
}

} // namespace nagi::view

#include "mcexec/proxy/view/topology.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>

#include "ihk/lib/topology_record.h"

namespace nagi::view {
namespace {

constexpr int most_links = 40;

constinit std::optional<Text<40>> card_record;

bool names_cpu_or_node(string_view path)
{
    while (!path.empty()) {
        string_view name = take_until(path, '/');
        if (!take(name, "cpu") && !take(name, "node"))
            continue;
        take_number(name);
        if (name.empty() || name == "info")
            return true;
    }
    return false;
}

// Whether the path has a name that an offline CPU loses. The last name matters after a link to a directory.
bool has_lost_name(string_view path)
{
    string_view last;
    while (!path.empty()) {
        last = take_until(path, '/');
        if (is_among(last, {"topology", "cache", "identification"}))
            return true;
    }
    if (take(last, "index"))
        return take_number(last) && last.empty();
    return is_among(after_last(last, '_'), {"id", "list", "cpus", "siblings", "map", "size", "sets", "level",
                                            "type", "associativity", "partition", "uevent"});
}

bool is_link(int directory, const Path& path)
{
    char first;
    return linux_call(SYS_readlinkat, directory, path.c_str(), &first, 1) > 0;
}

// Whether it is absolute, and each of its components names an entry of the one before.
bool is_plain(string_view path)
{
    if (!take(path, "/") || path.ends_with('/'))
        return false;
    while (!path.empty()) {
        if (is_among(take_until(path, '/'), {"", ".", ".."}))
            return false;
    }
    return true;
}

// Gives 0 or minus an errno: ELOOP if the walk comes to a link.
long find_without_links(const Path& path)
{
    const open_how how{O_PATH | O_CLOEXEC, 0, RESOLVE_NO_SYMLINKS};
    const Descriptor found(linux_call(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how));
    return found ? 0 : found.get();
}

void drop_last_component(Path& path)
{
    path.cut(path.size() - std::min(path.size(), after_last(path.view(), '/').size() + 1));
}

} // namespace

Topology Topology::of_job()
{
    return card_record ? Topology(card_record->view(), true) : Topology(topology_record);
}

void Topology::show_card(unsigned device) { card_record = record_of_card(device); }

bool Topology::may_be_replaced(const Path& path) const { return is_card_ && names_cpu_or_node(path.view()); }

bool Topology::covers(string_view path)
{
    if (take(path, "/sys/bus/"))
        return is_among(take_until(path, '/'), {"cpu", "node"}) && take_until(path, '/') == "devices";
    if (!take(path, "/sys/devices/system/"))
        return path == "/proc/cpuinfo";
    return is_among(take_until(path, '/'), {"cpu", "node"});
}

// The upper directories of the record stay what they are, or `rm -r /run/nagi` would wander into /proc.
bool Topology::make_logical(Path& path) const
{
    string_view rest = path.view();
    if (!take(rest, record_) || !covers(rest))
        return false;
    path.keep(rest);
    return true;
}

bool Topology::starts_inside(int directory, const Path& path) const
{
    Path start;
    return !path.is_absolute() && start.locate(directory) > 0 && make_logical(start);
}

bool Topology::may_be_hidden(int directory, const Path& path, bool follow) const
{
    return has_lost_name(path.view()) || may_be_replaced(path) || (follow && is_link(directory, path)) ||
           starts_inside(directory, path);
}

long Topology::read_link(const Path& logical, Path& target) const
{
    long result = replaces(logical.view()) ? -ENOENT : target.read_link(logical.c_str());
    if (result == -ENOENT && covers(logical.view())) {
        Path recorded(record_);
        result = target.read_link((recorded << logical.view()).c_str());
    }
    make_logical(target); // A link in /proc can name a directory that came from the record.
    return result;
}

// hwloc asks for dozens of files of each CPU in each rank, and a walk by components takes a dozen calls.
std::optional<bool> Topology::find_at_once(const Path& path) const
{
    if (!covers(path.view()) || !is_plain(path.view()) || (!is_card_ && find_without_links(path) != -ENOENT))
        return std::nullopt;
    Path recorded(record_);
    const long result = find_without_links(recorded << path.view());
    if (is_card_)
        return result == -ELOOP ? std::nullopt : std::optional(true);
    if (result == -ENOENT)
        return false;
    // Where sysfs is not mounted, its files stay missing.
    if (result == 0 && path.view().starts_with("/sys/") &&
        find_without_links(Path("/sys/devices/system")) == 0)
        return true;
    return std::nullopt;
}

// While it is being built, the root's logical path is empty.
bool Topology::resolve(int directory, const Path& path, bool follow, Path& logical) const
{
    logical.cut(0);
    if (!path.is_absolute() && (logical.locate(directory) < 0 || !logical.is_absolute()))
        return false;
    make_logical(logical);
    if (logical.view() == "/")
        logical.cut(0);
    follow |= path.view().ends_with('/');

    Path pending(logical.view());
    pending << (path.is_absolute() ? "" : "/") << path.view();
    if (const auto exists = find_at_once(pending)) {
        logical.cut(0);
        logical << pending.view();
        return *exists;
    }

    pending = path;
    int links = 0;
    for (string_view left = pending.view(); !left.empty();) {
        const string_view name = take_until(left, '/');
        if (name == "..")
            drop_last_component(logical);
        if (is_among(name, {"", ".", ".."}))
            continue;
        logical << "/" << name;

        Path target;
        const long result = read_link(logical, target);
        if (result < 0 && result != -EINVAL)
            return replaces(logical.view());
        if (result == -EINVAL || (left.empty() && !follow))
            continue;
        drop_last_component(logical);
        if (target.is_absolute())
            logical.cut(0);
        pending = target << "/" << left;
        left = pending.view();
        if (++links > most_links || left.empty())
            return false;
    }
    if (logical.size() == 0)
        logical << "/";
    return true;
}

bool Topology::find_recorded(string_view logical, Path& recorded) const
{
    if (!covers(logical))
        return false;
    recorded.cut(0);
    recorded << record_ << logical;
    struct statx facts = {};
    if (linux_call(SYS_statx, AT_FDCWD, recorded.c_str(), AT_SYMLINK_NOFOLLOW, STATX_MODE, &facts) < 0)
        return is_card_;
    // A place holder is all that is left of a directory that Linux has dropped.
    return (facts.stx_mode & S_ISVTX) == 0 ||
           linux_call(SYS_faccessat, AT_FDCWD, recorded.c_str() + record_.size(), F_OK) == -ENOENT;
}

} // namespace nagi::view

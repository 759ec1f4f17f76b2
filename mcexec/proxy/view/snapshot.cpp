#include "mcexec/proxy/view/snapshot.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

namespace nagi::view {
namespace {

constexpr string_view name_prefix = "nagi-view:";
constexpr size_t longest_name = 249;
constexpr int pipe_size = 1 << 20; // The most that Linux allows a user by default.

// Returns the size or minus an errno. A write past the program's limit would raise SIGXFSZ.
long write_text(const File& file, int original, int target)
{
    rlimit limit{};
    linux_call(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &limit);
    Output out(target, limit.rlim_cur);
    file.write(file.subject, original, out);
    return out.finish();
}

Descriptor write_memfd(const File& file, string_view path, int original)
{
    Text<longest_name + 1> name;
    name << name_prefix << path;
    const Descriptor memory(linux_call(SYS_memfd_create, name.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING));
    const long size = memory ? write_text(file, original, memory.get()) : memory.get();
    return size < 0 ? Descriptor(size) : Path::of_link_to(memory.get()).open(O_RDONLY | O_CLOEXEC);
}

// It cannot seek, but RLIMIT_FSIZE does not apply to it.
Descriptor write_pipe(const File& file, int original)
{
    int ends[2] = {};
    if (const long error = linux_call(SYS_pipe2, ends, O_CLOEXEC | O_NONBLOCK); error < 0)
        return Descriptor(error);
    Descriptor reader(ends[0]);
    const Descriptor writer(ends[1]);
    linux_call(SYS_fcntl, writer.get(), F_SETPIPE_SZ, pipe_size);
    Output out(writer.get(), std::max(linux_call(SYS_fcntl, writer.get(), F_GETPIPE_SZ), 0L));
    file.write(file.subject, original, out);
    const long size = out.finish();
    return size < 0 ? Descriptor(size) : std::move(reader);
}

// Out of line, so that a call on an ordinary file does not set up this frame.
[[gnu::noinline]] void rewrite(Shadow& shadow, int descriptor)
{
    Path path;
    if (path.locate(descriptor) < 0 || !name_snapshots_file(path))
        return;
    const std::optional<File> file = find_file(shadow, path.view());
    if (!file)
        return;
    const Descriptor original = path.open(O_RDONLY | O_CLOEXEC);
    const Descriptor target = Path::of_link_to(descriptor).open(O_WRONLY | O_CLOEXEC);
    if (!original || !target)
        return;
    // Cut last: another reader of the same descriptor must never find it empty.
    if (const long size = write_text(*file, original.get(), target.get()); size >= 0)
        linux_call(SYS_ftruncate, target.get(), size);
    shadow.forget_io();
}

} // namespace

Descriptor take_snapshot(const File& file, string_view path, int original)
{
    Descriptor snapshot = write_memfd(file, path, original);
    return snapshot.get() == -EFBIG ? write_pipe(file, original) : std::move(snapshot);
}

// Only a memfd can be open to seals.
void refresh_snapshot(Shadow& shadow, int descriptor)
{
    const long seals = linux_call(SYS_fcntl, descriptor, F_GET_SEALS);
    if (seals >= 0 && (seals & F_SEAL_SEAL) == 0)
        rewrite(shadow, descriptor);
}

bool name_snapshots_file(Path& name)
{
    constexpr string_view suffix = " (deleted)";
    string_view path = name.view();
    if (!take(path, "/memfd:") || !take(path, name_prefix) || !path.ends_with(suffix))
        return false;
    path.remove_suffix(suffix.size());
    name.keep(path);
    return true;
}

} // namespace nagi::view

#include "mcexec/proxy/view/view.h"

#include <linux/close_range.h>
#include <sched.h>
#include <unistd.h>

#include "mcexec/proxy/view/maps_query.h"
#include "mcexec/proxy/view/page_files.h"
#include "mcexec/proxy/view/redirect.h"
#include "mcexec/proxy/view/snapshot.h"

namespace nagi::view {
namespace {

long serve_sysinfo(Shadow& shadow, uint64_t address)
{
    struct sysinfo info = {};
    if (const long error = linux_call(SYS_sysinfo, &info); error < 0)
        return error;
    correct_sysinfo(Lwk(shadow), info);
    return copy_to_program(address, &info, sizeof info);
}

PathArgument path_at(uint64_t flags) { return {1, (flags & AT_SYMLINK_NOFOLLOW) == 0}; }

} // namespace

std::optional<long> serve(Shadow& shadow, const nagi_request& call)
{
    const auto redirect = [&] { return Redirector(shadow, call, Topology::of_job()); };
    const auto& args = call.args;
    switch (call.number) {
    case arch::old_call::open:
        return redirect().open(0, args[1]);
    case SYS_openat:
        return redirect().open(1, args[2]);
    case SYS_openat2:
        return redirect().open_with_how();

    case arch::old_call::stat:
    case arch::old_call::access:
    case SYS_statfs:
    case SYS_getxattr:
    case SYS_listxattr:
        return redirect().look_up({0});
    case arch::old_call::lstat:
    case SYS_lgetxattr:
    case SYS_llistxattr:
        return redirect().look_up({0, false});
    case SYS_faccessat:
        return redirect().look_up({1});
    case SYS_newfstatat:
    case SYS_faccessat2:
        return redirect().look_up(path_at(args[3]));
    case SYS_statx:
        return redirect().look_up(path_at(args[2]));

    case arch::old_call::readlink:
        return redirect().read_link(0);
    case SYS_readlinkat:
        return redirect().read_link(1);
    case SYS_chdir:
        return redirect().change_directory();
    case SYS_getcwd:
        return redirect().get_directory();
    case SYS_fstatfs:
        return redirect().describe_file_system();

    // Monitors such as top keep a file open, and read it from the start again and again.
    case SYS_lseek:
        if (args[1] == 0 && static_cast<int>(args[2]) == SEEK_SET)
            refresh_snapshot(shadow, static_cast<int>(args[0]));
        return std::nullopt;
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
        if (args[3] == 0)
            refresh_snapshot(shadow, static_cast<int>(args[0]));
        [[fallthrough]];
    case SYS_read:
    case SYS_readv:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
        if (is_marked(shadow, args[0])) [[unlikely]]
            return transfer_page_file(shadow, call);
        return std::nullopt;
    case SYS_ioctl:
        if (const auto refusal = refuse_page_scan(shadow, call))
            return refusal;
        return answer_maps_query(shadow, call);

    case SYS_fcntl:
        if (static_cast<int>(args[1]) != F_DUPFD && static_cast<int>(args[1]) != F_DUPFD_CLOEXEC)
            return std::nullopt;
        [[fallthrough]];
    case SYS_dup:
    case arch::old_call::dup2:
    case SYS_dup3:
        if (!is_marked(shadow, args[0]))
            return std::nullopt;
        [[fallthrough]];
    case SYS_pidfd_getfd:
        return forward_and_mark(shadow, call);
    case SYS_unshare:
        if (args[0] & CLONE_FILES)
            shadow.process().note_separate_tables();
        return std::nullopt;
    case SYS_close_range:
        if (args[2] & CLOSE_RANGE_UNSHARE)
            shadow.process().note_separate_tables();
        return std::nullopt;

    case SYS_sysinfo:
        return serve_sysinfo(shadow, args[0]);
    default:
        return std::nullopt;
    }
}

} // namespace nagi::view

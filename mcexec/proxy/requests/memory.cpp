#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <bit>

#include "base/text.h"
#include "mcexec/proxy/requests/requests.h"
#include "mcexec/proxy/view/lines.h"

namespace nagi {
namespace {

constexpr size_t most_copied_ahead = 1 << 20;

// Linux ignores MAP_DENYWRITE, but loaders still mark their segments with it. Relocation soon writes most
// pages of a small data segment, and each would cost a trip to Linux and a revocation. Where the first write
// must decide a page's node, that is the price.
bool is_small_data_segment(size_t size, uint64_t rights, uint64_t flags)
{
    return (flags & (MAP_TYPE | MAP_DENYWRITE | MAP_ANONYMOUS)) == (MAP_PRIVATE | MAP_DENYWRITE) &&
           (rights & PROT_WRITE) && size <= most_copied_ahead && !(job_flags & NAGI_JOB_PLACES_PAGES);
}

// A network's file system may ask its server for statfs, but never for this statx. There a page of 16 GiB
// overflows, to less than a sector.
long page_shift_of_file(int file)
{
    struct statx facts {};
    struct statfs system {};
    const bool is_huge =
        linux_call(SYS_statx, file, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &facts) == 0 &&
        ((facts.stx_blksize & NAGI_HUGETLB_SIZES) || facts.stx_blksize < 512) &&
        linux_call(SYS_fstatfs, file, &system) == 0 && system.f_type == HUGETLBFS_MAGIC;
    return is_huge ? std::countr_zero<uint64_t>(system.f_bsize) : page_shift;
}

long page_shift_of_mapping(uint64_t flags, int file)
{
    if (!(flags & MAP_ANONYMOUS))
        return page_shift_of_file(file);
    if (!(flags & MAP_HUGETLB))
        return page_shift;
    if (const long shift = flags >> MAP_HUGE_SHIFT & MAP_HUGE_MASK)
        return shift;
    const Descriptor sample(linux_call(SYS_memfd_create, "", MFD_HUGETLB | MFD_CLOEXEC));
    return sample ? page_shift_of_file(sample.get()) : sample.get();
}

} // namespace

long map_mirror(uint64_t start, size_t size, uint64_t rights, uint64_t flags, int file, uint64_t offset)
{
    if (is_small_data_segment(size, rights, flags))
        flags |= MAP_POPULATE;
    return linux_call(SYS_mmap, start, size, rights, flags, file, offset);
}

long serve_map(const nagi_request& request)
{
    const auto [start, size, rights, flags, file, offset] = request.args;
    if (const long shift = page_shift_of_mapping(flags, file); shift != request.number)
        return shift;
    return map_mirror(start, size, rights, flags, file, offset);
}

long serve_segment_size(int id)
{
    shmid_ds segment{};
    const long result = linux_call(SYS_shmctl, id, IPC_STAT, &segment);
    return result < 0 ? result : static_cast<long>(segment.shm_segsz);
}

// Linux may have no memory on those nodes. Under its default policy, NUMA balancing would keep unmapping the
// pages that the LWK mirrors.
long serve_set_policy(int mode, uint64_t nodes)
{
    const long result = linux_call(SYS_set_mempolicy, mode, &nodes, NAGI_MAX_NODES + 1);
    return result < 0 ? linux_call(SYS_set_mempolicy, MPOL_LOCAL) : 0;
}

void keep_own_policy()
{
    int mode = MPOL_DEFAULT;
    linux_call(SYS_get_mempolicy, &mode);
    if (mode == MPOL_DEFAULT)
        linux_call(SYS_set_mempolicy, MPOL_LOCAL);
}

long serve_weights(std::span<__u8> weights)
{
    constexpr int weighted_interleave = 6;
    if (const long known = linux_call(SYS_mbind, 0, 0, weighted_interleave); known < 0)
        return known;
    for (size_t node = 0; node < weights.size(); node++) {
        Text<64> path;
        path << "/sys/kernel/mm/mempolicy/weighted_interleave/node" << node;
        const Descriptor file(linux_call(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC));
        weights[node] = file ? view::find_number(file.get(), "") : 1;
    }
    return 0;
}

long serve_pid_of(int pidfd)
{
    Text<48> path;
    const Descriptor file(linux_call(
        SYS_openat, AT_FDCWD, (path << "/proc/thread-self/fdinfo/" << pidfd).c_str(), O_RDONLY | O_CLOEXEC));
    return file ? static_cast<long>(view::find_number(file.get(), "Pid:")) : file.get();
}

// Linux judges the call and chooses the number. Its own descriptor then goes inside one of the driver's.
long serve_userfaultfd(Shadow& shadow, const nagi_request& call, unsigned flags_index)
{
    Descriptor inner(shadow.forward(call));
    if (!inner)
        return inner.get();
    const uint64_t flags = call.args[flags_index];
    shadow.head().args[0] = inner.get();
    shadow.head().args[1] = flags;
    const Descriptor outer(shadow.enter_driver(NAGI_GATE_WATCH));
    if (!outer)
        return outer.get() == -EINVAL ? inner.release() : outer.get(); // Another device has the same ioctl.
    linux_call(SYS_fcntl, inner.get(), F_SETFL, O_NONBLOCK);
    linux_call(SYS_dup3, outer.get(), inner.get(), flags & O_CLOEXEC);
    return inner.release();
}

// Linux opens this file on the same terms as it allows process_vm_writev.
long serve_find_peer(Shadow& shadow, int pid)
{
    // The number must mean the same in this /proc as it does to the program.
    Text<32> own, path;
    std::array<char, 32> link;
    const long length = linux_call(SYS_readlinkat, AT_FDCWD, "/proc/self", link.data(), link.size());
    if (length < 0 || (own << linux_call(SYS_getpid)).view() != std::string_view(link.data(), length))
        return 0;
    const Descriptor memory(
        linux_call(SYS_openat, AT_FDCWD, (path << "/proc/" << pid << "/mem").c_str(), O_RDWR | O_CLOEXEC));
    if (!memory)
        return memory.get();
    shadow.head().value = memory.get();
    shadow.enter_driver(NAGI_GATE_NAME_PEER);
    return linux_call(SYS_tgkill, pid, pid, 0) != -ESRCH;
}

} // namespace nagi

// The few system calls that the scenarios need of Linux.
#include <asm/unistd.h>
#include <sys/shm.h>

#include "base/own_calls.h"
#include "ihk/abi/attach.h"
#include "test/machine/linux/process.h"

namespace sim {
namespace {

// They change nothing that this model has.
constexpr std::array<unsigned, 15> always_succeed{
    __NR_getpid,          __NR_getppid, __NR_mlock2,     __NR_munlock,     __NR_msync,
    __NR_mbind,           __NR_prctl,   __NR_membarrier, __NR_personality, __NR_set_mempolicy_home_node,
    __NR_process_madvise, __NR_mseal,   __NR_setuid,     __NR_pkey_free,   __NR_migrate_pages};

long write_to_pipe(Space& space, uint64_t address, size_t size)
{
    std::vector<std::byte> bytes(size);
    if (!space.copy(bytes.data(), address, size, Access::Read))
        return -EFAULT;
    std::ranges::copy(bytes, std::back_inserter(linux_kernel.pipe));
    return static_cast<long>(size);
}

// Bytes that cannot be stored are lost.
long read_from_pipe(Space& space, uint64_t address, size_t size)
{
    auto& pipe = linux_kernel.pipe;
    const auto end = pipe.begin() + static_cast<long>(std::min(size, pipe.size()));
    std::vector<std::byte> bytes(pipe.begin(), end);
    pipe.erase(pipe.begin(), end);
    return space.copy(bytes.data(), address, bytes.size(), Access::Write) ? static_cast<long>(bytes.size())
                                                                          : -EFAULT;
}

long copy_between(Space& own, Space& peer, uint64_t local_vector, uint64_t remote_vector, Access access)
{
    std::array<uint64_t, 2> local{}, remote{};
    if (!own.copy(&local, local_vector, sizeof local, Access::Read) ||
        !own.copy(&remote, remote_vector, sizeof remote, Access::Read))
        return -EFAULT;
    std::vector<std::byte> bytes(std::min(local[1], remote[1]));
    const bool writes = access == Access::Write;
    const bool is_copied =
        (writes ? own : peer).copy(bytes.data(), (writes ? local : remote)[0], bytes.size(), Access::Read) &&
        (writes ? peer : own).copy(bytes.data(), (writes ? remote : local)[0], bytes.size(), Access::Write);
    return is_copied ? static_cast<long>(bytes.size()) : -EFAULT;
}

// Descriptor 0 is /dev/xpmem. A permit is a file's descriptor plus 1, and attaches that file.
long control_device(Space& space, uint64_t device, uint32_t command, uint64_t argument)
{
    xpmem_cmd_attach wish{};
    switch (device == 0 ? command : 0) {
    case NAGI_XPMEM_IDENTIFY:
        return NAGI_XPMEM_MARK;
    case NAGI_XPMEM_PLAN:
        return NAGI_ATTACHMENT_WRITABLE;
    case NAGI_XPMEM_ATTACH_AS_PLANNED:
        if (!space.copy(&wish, argument, sizeof wish, Access::Read))
            return -EFAULT;
        space.map(Range::at(UserAddr{wish.vaddr}, wish.size), linux_kernel.files[wish.apid - 1], 0,
                  PROT_READ | PROT_WRITE, true);
        return 0;
    case XPMEM_CMD_RELEASE:
        return 0;
    default:
        return -ENOTTY;
    }
}

} // namespace

template <class Done> long Shadow::wait_in_call(Done done)
{
    spin_until([&] { return done() || has_signal() || must_leave(); });
    return done() ? 0 : NAGI_NOT_STARTED;
}

long Shadow::make_call(unsigned number, const Arguments& args)
{
    if (request_.operation == NAGI_FORWARD && has_signal())
        return NAGI_NOT_STARTED;
    linux_kernel.calls[number]++;
    if (const auto fixed = linux_kernel.answers.find(number); fixed != linux_kernel.answers.end())
        return fixed->second;

    Space& space = *process.space;
    const Range range = Range::at(UserAddr{args[0]}, args[1]);
    Process* const other = linux_kernel.find(static_cast<int>(args[0]));
    switch (number) {
    case __NR_write:
        return write_to_pipe(space, args[1], args[2]);
    case __NR_read:
        if (const long waited = wait_in_call([] { return !linux_kernel.pipe.empty(); }))
            return waited;
        return read_from_pipe(space, args[1], args[2]);
    case __NR_process_vm_readv:
    case __NR_process_vm_writev:
        return other && !other->status
                   ? copy_between(space, *other->space, args[1], args[3],
                                  number == __NR_process_vm_readv ? Access::Read : Access::Write)
                   : -ESRCH;
    case __NR_wait4: // It returns the status.
        if (const long waited = wait_in_call([&] { return other->has_ended(); }))
            return waited;
        return other->status.value_or(0);
    case __NR_kill:
        other->kill(static_cast<int>(args[1]));
        return 0;
    case __NR_exit_group:
        process.end(static_cast<int>(args[0]));
        return 0;
    case __NR_tgkill:
        if (Shadow* const receiver = linux_kernel.find_shadow(static_cast<int>(args[1]))) {
            receiver->send(static_cast<int>(args[2]));
            return 0;
        }
        return -ESRCH;
    case __NR_munmap:
        space.unmap(range);
        return 0;
    case __NR_mprotect:
    case __NR_pkey_mprotect:
        space.protect(range, args[2]);
        return 0;
    case __NR_madvise:
        space.revoke(range);
        return 0;
    case __NR_mremap:
        space.remap(range, Range::at(UserAddr{args[4]}, args[2]), args[3] & MREMAP_DONTUNMAP);
        return static_cast<long>(args[4]);
    case __NR_ioctl:
        return control_device(space, args[0], args[1], args[2]);
    case __NR_shmat:
        space.map(Range::at(UserAddr{args[1]}, segment_size), linux_kernel.files[args[0]], 0,
                  PROT_READ | (args[2] & SHM_RDONLY ? 0 : PROT_WRITE), true);
        return static_cast<long>(args[1]);
    default:
        return std::ranges::count(always_succeed, number) != 0 ? 0 : -ENOSYS;
    }
}

} // namespace sim

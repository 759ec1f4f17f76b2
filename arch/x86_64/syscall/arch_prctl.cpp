#include <asm/prctl.h>

#include "kernel/process/vectors.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

// `feature` is the number of a bit in XCR0.
Result<void> request_vectors(Thread& self, uint64_t feature)
{
    constexpr uint64_t known_to_linux = 20;
    if (feature >= known_to_linux)
        return Errno::Invalid;
    if (!(uint64_t{1} << feature & arch::features.vector_state & arch::tile_data))
        return Errno::NotSupported;
    return allow_large_vectors(self);
}

Result<uint64_t> permitted_vectors(Thread& self)
{
    return arch::features.vector_state & (TRY(may_use_large_vectors(self)) ? ~uint64_t{0} : ~arch::tile_data);
}

} // namespace

Result<long> sys_arch_prctl(Thread& self, int option, uint64_t argument)
{
    const UserPtr<uint64_t> answer(UserAddr{argument});
    switch (option) {
    case ARCH_SET_FS:
    case ARCH_SET_GS:
        if (UserAddr{argument} >= arch::user_limit)
            return Errno::NotPermitted;
        arch::write_msr(option == ARCH_SET_FS ? arch::msr::fs_base : arch::msr::other_gs_base, argument);
        self.context.set_thread_pointer(arch::read_thread_pointer());
        return 0;
    case ARCH_GET_FS:
        TRY(answer.write(arch::read_thread_pointer()));
        return 0;
    case ARCH_GET_GS:
        TRY(answer.write(arch::read_msr(arch::msr::other_gs_base)));
        return 0;
    case ARCH_GET_CPUID:
        return 1;
    case ARCH_SET_CPUID:
        return Errno::NoDevice;
    case ARCH_GET_XCOMP_SUPP:
        TRY(answer.write(arch::features.vector_state));
        return 0;
    case ARCH_GET_XCOMP_PERM:
        TRY(answer.write(TRY(permitted_vectors(self))));
        return 0;
    case ARCH_REQ_XCOMP_PERM:
        TRY(request_vectors(self, argument));
        return 0;
    case ARCH_GET_XCOMP_GUEST_PERM:
    case ARCH_REQ_XCOMP_GUEST_PERM:
        return forward(self);
    default:
        return Errno::Invalid;
    }
}

} // namespace nagi

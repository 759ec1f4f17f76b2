#include <asm/prctl.h>

#include "kernel/syscall/handlers.h"
#include "lwk/tiles.h"

namespace nagi {

Result<long> sys_arch_prctl(Thread& self, int option, uint64_t argument)
{
    const UserPtr<uint64_t> answer(UserAddr{argument});
    switch (option) {
    case ARCH_SET_FS:
    case ARCH_SET_GS:
        if (UserAddr{argument} >= arch::user_limit)
            return Errno::NotPermitted;
        arch::write_msr(option == ARCH_SET_FS ? arch::msr::fs_base : arch::msr::other_gs_base, argument);
        self.mailbox.thread_pointer = arch::read_thread_pointer();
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
        TRY(answer.write(TRY(arch::permitted_vectors(self))));
        return 0;
    case ARCH_REQ_XCOMP_PERM:
        TRY(arch::request_vectors(self, argument));
        return 0;
    case ARCH_GET_XCOMP_GUEST_PERM:
    case ARCH_REQ_XCOMP_GUEST_PERM:
        return forward(self);
    default:
        return Errno::Invalid;
    }
}

} // namespace nagi

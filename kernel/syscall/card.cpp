// Calls that are forwarded, unless they ask for what a card cannot have.
#include "kernel/syscall/handlers.h"

namespace nagi {

// Linux changes a ring's flags with locked instructions.
Result<long> sys_io_uring_setup(Thread& self, uint32_t, UserPtr<const uint32_t> parameters)
{
    constexpr size_t flags_index = 2;
    constexpr uint32_t in_own_memory = 1 << 14; // IORING_SETUP_NO_MMAP
    if (!is_on_card() || !(TRY((parameters + flags_index).read()) & in_own_memory))
        return forward(self);
    self.explain(NAGI_OBSTACLE_OWN_RING);
    return Errno::Invalid;
}

} // namespace nagi

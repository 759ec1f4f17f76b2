// The calls that each machine has in its own way.
#include "kernel/process/vectors.h"
#include "kernel/syscall/handlers.h"

namespace nagi {

// All that it can do here is ask for the large vectors.
Result<long> sys_arch_prctl(Thread& self, int, uint64_t)
{
    TRY(allow_large_vectors(self));
    return 0;
}

} // namespace nagi

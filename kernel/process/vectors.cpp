#include "kernel/process/vectors.h"

#include "kernel/hal/signals.h"
#include "kernel/process/program.h"

namespace nagi {

Result<bool> may_use_large_vectors(Thread& self)
{
    const auto held = TRY(self.space().layout.lock(self));
    return self.program().large_vectors;
}

Result<void> allow_large_vectors(Thread& self)
{
    Program& program = self.program();
    const auto held = TRY(program.layout.lock(self));
    const size_t needed = arch::smallest_signal_stack(true);
    bool fits = true;
    program.for_each_thread([&](const Thread& thread) {
        const size_t size = thread.alternate_stack.as_set().size;
        fits &= size == 0 || size >= needed;
    });
    if (!fits && !program.large_vectors)
        return Errno::NoSpace;
    program.large_vectors = true;
    self.context.start_using_large_vectors();
    return {};
}

} // namespace nagi

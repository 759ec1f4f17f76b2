#include "lwk/tiles.h"

#include "kernel/mm/address_space.h"
#include "kernel/process/signal.h"
#include "lwk/signal_frame.h"

namespace nagi::arch {

Result<uint64_t> permitted_vectors(Thread& self)
{
    const auto held = TRY(self.space().layout.lock(self));
    return features.vector_state & (self.space().plan.large_vectors ? ~uint64_t{0} : ~tile_data);
}

Result<void> request_vectors(Thread& self, uint64_t feature)
{
    constexpr uint64_t known_to_linux = 20;
    if (feature >= known_to_linux)
        return Errno::Invalid;
    if (!(uint64_t{1} << feature & features.vector_state & tile_data))
        return Errno::NotSupported;

    AddressSpace& space = self.space();
    const auto held = TRY(space.layout.lock(self));
    const size_t needed = smallest_signal_stack(true);
    bool fits = true;
    space.for_each_thread([&](const Thread& thread) {
        const size_t size = thread.alternate_stack.as_set().size;
        fits &= size == 0 || size >= needed;
    });
    if (!fits && !space.plan.large_vectors)
        return Errno::NoSpace;
    space.plan.large_vectors = true;
    self.context.start_using_tiles();
    return {};
}

void handle_tile_trap(Thread& self)
{
    constexpr uint32_t trapped_features = 0x1c5;
    write_msr(trapped_features, 0);
    auto permitted = permitted_vectors(self);
    if (permitted && (permitted.take() & tile_data))
        self.context.start_using_tiles();
    else
        raise_fault(self, {SIGILL, ILL_ILLOPC, UserAddr{self.registers().rip}});
}

} // namespace nagi::arch

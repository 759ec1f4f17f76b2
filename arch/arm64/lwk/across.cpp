// Only an x86-64 processor can be a card. The driver boots no other, so no page lies across a link.
#include "kernel/hal/across.h"

#include "kernel/hal/log.h"

namespace nagi::arch {

Result<std::optional<FaultSignal>> emulate_store(Context&, Registers&, ProgramMemory&)
{
    return Errno::NotSupported;
}
void store_across(PhysAddr, std::span<const std::byte>) { panic("this is no card"); }
void load_across(PhysAddr, std::span<std::byte>) { panic("this is no card"); }

} // namespace nagi::arch

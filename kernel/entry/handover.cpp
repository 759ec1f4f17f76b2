#include "kernel/entry/handover.h"

#include "kernel/cpu/rendezvous.h"
#include "kernel/frames/hiding.h"
#include "kernel/link/channel.h"
#include "kernel/mm/memory_core.h"

namespace nagi {

void change_hands(bool wipe_unused_memory)
{
    MemoryCore& core = MemoryCore::current();
    frames::empty_cache();
    meet_all_cores();

    FrameList tables = core.index() == 0 ? frames::mend_direct_map() : FrameList();
    frames::wipe_share(wipe_unused_memory);
    channel::wipe(core);
    core.recent_blocks = {};
    meet_all_cores();

    // The threads' stacks had global entries too.
    arch::flush_all_pages();
    arch::forget_last_user();
    meet_all_cores();
    frames::give_all(tables);
}

} // namespace nagi

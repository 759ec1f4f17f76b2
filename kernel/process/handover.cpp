#include "kernel/process/handover.h"

#include "kernel/sched/core.h"
#include "kernel/sched/rendezvous.h"
#include "lwk/speculation.h"

namespace nagi {

void change_hands(bool wipe_unused_memory)
{
    Core& core = Core::current();
    frames::empty_cache();
    meet_all_cores();

    FrameList tables = core.index() == 0 ? arch::mend_direct_map() : FrameList();
    frames::wipe_share(wipe_unused_memory);
    arch::zero_pages(core.record().channel.call.page, page_size);
    core.far.recent = {};
    core.user_stack = 0;
    meet_all_cores();

    // The threads' stacks had global entries too.
    arch::flush_all_pages();
    arch::forget_last_user();
    meet_all_cores();
    frames::give_all(tables);
}

} // namespace nagi

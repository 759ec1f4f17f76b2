#include "kernel/entry/orders.h"

#include "kernel/entry/handover.h"
#include "kernel/entry/inquiry.h"
#include "kernel/frames/hiding.h"
#include "kernel/hal/log.h"
#include "kernel/link/slots.h"
#include "kernel/mm/bad_memory.h"
#include "kernel/mm/page_use.h"
#include "kernel/mm/window.h"
#include "kernel/process/futex_wait.h"
#include "kernel/process/program.h"
#include "kernel/process/start.h"

namespace nagi {
namespace {

template <class Act> Result<void> with_thread(unsigned slot, Act act)
{
    Result<void> outcome = Errno::NoProcess;
    slots::with_task(slot, [&](Task& task) { outcome = act(Thread::of(task)); });
    return outcome;
}

} // namespace

Result<void> execute(const channel::Order& order)
{
    const auto space = [&]() -> Program& { return Program::of(AddressSpace::with_handle(order.space)); };
    const Range range{UserAddr{order.args[0]}, UserAddr{order.args[1]}};
    switch (order.command) {
    case NAGI_CREATE_SPACE:
        order.payload.newborn = TRY(create_process(order.payload.birth))->as_newborn();
        return {};
    case NAGI_KILL_SPACE:
        space().kill();
        return {};
    case NAGI_REAP_SPACE:
        return space().reap(order.payload.frames);
    case NAGI_BACK_PAGE:
        return window::back_page(space(), UserAddr{order.args[0]}, order.args[1], order.payload.user_fault);
    case NAGI_SEE_PAGES:
        window::see(space(), range.start, (order.args[1] & NAGI_SEE_ONE_LEAF) != 0,
                    {reinterpret_cast<uint64_t*>(order.page.data()), order.args[1] & ~NAGI_SEE_ONE_LEAF});
        return {};
    case NAGI_REVOKE:
        space().pages.lock()->revoke(range);
        return {};
    case NAGI_FREE_FRAMES:
        window::free_batch(order.payload.frames);
        return {};
    case NAGI_INQUIRE:
        return inquire(space(), order.args[0], order.args[1], order.payload);
    case NAGI_LEND_FAR:
        for (const uint64_t loan : std::span(order.payload.frames.frames, order.payload.frames.count))
            TRY(MemoryCore::at_index(space().job().index).far_tier.lock()->add(loan));
        return {};
    case NAGI_RECALL_FAR:
        MemoryCore::at_index(order.args[0]).far_tier.lock()->clear();
        return {};
    case NAGI_UNSEE:
        window::unsee(space(), UserAddr{order.args[0]}, order.payload.seen);
        return {};
    case NAGI_LIST_READ_ONLY:
        window::list_read_only(space(), UserAddr{order.args[0]}, order.payload.regions);
        return {};
    case NAGI_SPLIT_FRAME:
        frames::split(Frame::at(PhysAddr{order.args[0]}));
        return {};
    case NAGI_HIDE_FRAMES:
        for (const uint64_t frame : std::span(order.payload.frames.frames, order.payload.frames.count))
            TRY(frames::hide(Frame::at(PhysAddr{frame})));
        return {};
    case NAGI_SHED:
        order.payload.bytes = space().shed(order.args[0]);
        return {};
    case NAGI_PEEK:
    case NAGI_POKE:
        return window::force(space(), UserAddr{order.args[0]}, order.page.first(order.args[1]),
                             order.command == NAGI_POKE ? Access::Write : Access::Read);
    case NAGI_FORGET_USE:
        forget_use(space(), order.args[0]);
        return {};
    case NAGI_MOVE_THREAD:
        return with_thread(order.args[0],
                           [&](Thread& thread) { return thread.allow_cpus(CpuSet(order.payload.cpus)); });
    case NAGI_INHERIT:
        return with_thread(order.args[0], [&](Thread& thread) {
            order.payload.inherited = inherited_from(thread, order.args[1]);
            return Result<void>();
        });
    case NAGI_DROP_FILTER:
        Filter::release(Filter::with_handle(order.args[0]));
        return {};
    case NAGI_WATCH:
        return space().pages.lock()->watch(range, order.payload.watch);
    case NAGI_FILL:
        return space().pages.lock()->fill(range.start, order.args[1], order.page.data());
    case NAGI_GUARD:
        return space().pages.lock()->guard(range, order.payload.watch.flags != 0);
    case NAGI_FORGET_WATCHER:
        space().pages.lock()->forget_watcher(order.args[0]);
        return {};
    case NAGI_WAKE_FUTEX:
        futexes::wake_for_linux(space(), order.payload.wake);
        return {};
    case NAGI_CHANGE_HANDS:
        change_hands(order.args[0]);
        return {};
    case NAGI_RETIRE_PAGE:
        retire_page(PhysAddr{order.args[0]});
        return {};
    case NAGI_RETIRE_FAR_PAGE:
        retire_far_page(order.args[0], order.args[1]);
        return {};
    case NAGI_INJECT_PANIC:
        panic("the administrator asked for it");
    case NAGI_INJECT_HANG:
        for (;;)
            arch::relax();
    default:
        return Errno::NoSys;
    }
}

} // namespace nagi

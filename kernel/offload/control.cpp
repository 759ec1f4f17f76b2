#include "kernel/offload/control.h"

#include "kernel/lib/log.h"
#include "kernel/mm/address_space.h"
#include "kernel/mm/bad_memory.h"
#include "kernel/mm/page_use.h"
#include "kernel/mm/window.h"
#include "kernel/offload/inquiry.h"
#include "kernel/process/handover.h"
#include "kernel/process/start.h"
#include "kernel/sched/slots.h"

namespace nagi {
namespace {

template <class Act> Result<void> with_thread(unsigned slot, Act act)
{
    Result<void> outcome = Errno::NoProcess;
    slots::with_thread(slot, [&](Thread& thread) { outcome = act(thread); });
    return outcome;
}

Result<void> execute(nagi_call& call)
{
    const auto space = [&]() -> AddressSpace& { return AddressSpace::with_handle(call.space); };
    const Range range{UserAddr{call.args[0]}, UserAddr{call.args[1]}};
    switch (call.command) {
    case NAGI_CREATE_SPACE:
        call.payload.newborn.mailbox = raw(physical(&TRY(create_process(call.payload.birth))->mailbox));
        return {};
    case NAGI_KILL_SPACE:
        space().kill();
        return {};
    case NAGI_REAP_SPACE:
        return space().reap(call.payload.frames);
    case NAGI_BACK_PAGE:
        return window::back_page(space(), UserAddr{call.args[0]}, call.args[1], call.payload.user_fault);
    case NAGI_REVOKE:
        space().pages.lock()->revoke(range);
        return {};
    case NAGI_FREE_FRAMES:
        window::free_batch(call.payload.frames);
        return {};
    case NAGI_INQUIRE:
        return inquire(space(), call.args[0], call.args[1], call.payload);
    case NAGI_LEND_FAR:
        for (const uint64_t loan : std::span(call.payload.frames.frames, call.payload.frames.count))
            TRY(Core::at_index(space().job().index).far.tier.lock()->add(loan));
        return {};
    case NAGI_RECALL_FAR:
        Core::at_index(call.args[0]).far.tier.lock()->clear();
        return {};
    case NAGI_UNSEE:
        window::unsee(space(), UserAddr{call.args[0]}, call.payload.seen);
        return {};
    case NAGI_LIST_READ_ONLY:
        window::list_read_only(space(), UserAddr{call.args[0]}, call.payload.regions);
        return {};
    case NAGI_SPLIT_FRAME:
        frames::split(Frame::at(PhysAddr{call.args[0]}));
        return {};
    case NAGI_HIDE_FRAMES:
        for (const uint64_t frame : std::span(call.payload.frames.frames, call.payload.frames.count))
            TRY(frames::hide(Frame::at(PhysAddr{frame})));
        return {};
    case NAGI_SHED:
        call.payload.bytes = space().shed(call.args[0]);
        return {};
    case NAGI_PEEK:
    case NAGI_POKE:
        return window::force(space(), UserAddr{call.args[0]},
                             std::as_writable_bytes(std::span(call.page, call.args[1])),
                             call.command == NAGI_POKE ? Access::Write : Access::Read);
    case NAGI_FORGET_USE:
        forget_use(space(), call.args[0]);
        return {};
    case NAGI_MOVE_THREAD:
        return with_thread(call.args[0],
                           [&](Thread& thread) { return thread.allow_cpus(CpuSet(call.payload.cpus)); });
    case NAGI_INHERIT:
        return with_thread(call.args[0], [&](Thread& thread) {
            call.payload.inherited = inherited_from(thread, call.args[1]);
            return Result<void>();
        });
    case NAGI_DROP_FILTER:
        Filter::release(Filter::with_handle(call.args[0]));
        return {};
    case NAGI_WATCH:
        return space().pages.lock()->watch(range, call.payload.watch);
    case NAGI_FILL:
        return space().pages.lock()->fill(range.start, call.args[1], call.page);
    case NAGI_GUARD:
        return space().pages.lock()->guard(range, call.payload.watch.flags != 0);
    case NAGI_FORGET_WATCHER:
        space().pages.lock()->forget_watcher(call.args[0]);
        return {};
    case NAGI_CHANGE_HANDS:
        change_hands(call.args[0]);
        return {};
    case NAGI_RETIRE_PAGE:
        retire_page(PhysAddr{call.args[0]});
        return {};
    case NAGI_RETIRE_FAR_PAGE:
        retire_far_page(call.args[0], call.args[1]);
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

} // namespace

void serve_wake_ups(nagi_ring& ring)
{
    for (__u32 slot; nagi_ring_pop(&ring, &slot);) {
        slots::with_thread(slot, [](Thread& thread) {
            if (thread.needs_attention() || thread.is_dismissed())
                thread.poke();
            else
                thread.wake();
        });
    }
}

void serve_call(nagi_call& call)
{
    call.result = to_linux(execute(call).error());
    store_release(call.answered, call.asked);
}

} // namespace nagi

#include "kernel/process/thread.h"

#include "kernel/link/slots.h"
#include "kernel/mm/linux_policy.h"
#include "kernel/mm/watch.h"
#include "kernel/mm/window.h"
#include "kernel/process/program.h"
#include "kernel/process/signal.h"

namespace nagi {
namespace {

bool must_be_followed(const Thread& thread)
{
    return thread.is_traced() || thread.program().is_traced() || thread.is_metered() ||
           thread.utility.is_wanted;
}

} // namespace

Result<Thread*> Thread::create(Program& program, SignalActions::Held actions, Main main)
{
    const unsigned slot = TRY(slots::take(program.job()));
    auto created = create_in_frame<Thread>(program, slot, main);
    if (!created) {
        slots::give(slot, program.job());
        return created;
    }
    Thread& thread = *created.take();
    program.hold();
    thread.actions = std::move(actions);
    if (const auto made = thread.create_stack(slot, start); !made) {
        thread.destroy();
        return made.error();
    }
    return &thread;
}

void Thread::inherit(Thread& running)
{
    context.inherit(running.context);
    MemoryTask::inherit(running);
}

Result<void> Thread::publish(const CpuSet& allowed, Core& first_core, const Thread* parent)
{
    published_ = true;
    LinkedTask::publish(allowed, first_core);
    if (program().add_thread(*this, parent))
        return {};
    // Something may have woken it already, so it must end as any other does.
    slots::with_task(slot(), [](LinkedTask& task) { task.dismiss(); });
    return Errno::Killed;
}

Program& Thread::program() const { return Program::of(space()); }

// One that has no shadow yet knows no pid.
bool Thread::has_sibling(const Thread& other) const
{
    return &other.space() == &space() && !other.is_dismissed() &&
           (other.pid() != 0 ? other.pid() == pid() : other.is_borrower() == is_borrower());
}

void Thread::set_tid_to_clear(UserAddr address)
{
    tid_to_clear = address;
    have_linux_clear(is_borrower() ? address : UserAddr{});
}

void Thread::start()
{
    Thread& self = current();
    self.begin();
    if (self.await_answer()) {
        self.set_clock(true, arch::cycles());
        self.main_(self);
    }
    self.request_work();
    self.return_to_program();
}

void Thread::return_to_program()
{
    while (has_work()) {
        take_work();
        if (is_followed_) [[unlikely]]
            context.stop_debugging();
        if (is_dismissed())
            end();
        if (is_metered()) [[unlikely]]
            give_sample_if_due();
        if (has_posted_events) [[unlikely]]
            watch::await_readers(*this);
        if (rseq.was_interrupted.load(std::memory_order_relaxed))
            restart_sequence(*this);
        if (signal || fault || has_signal_to_fetch() || context.is_steered())
            deliver_signal(*this);
        if (!registers().can_resume() && !has_work()) [[unlikely]] {
            raise_fault(*this, {SIGSEGV, SI_KERNEL});
            request_work();
        }
        if (program().paused) [[unlikely]]
            std::ignore = space().layout.lock(*this);
        window::follow_stack_limit(*this);
        keep_policy_known(*this);
        arch::restrict_program(restrictions());
        if (Core::current().share_with_others(*this))
            count_preemption();
        is_followed_ |= must_be_followed(*this);
        if (is_followed_ && !has_work()) [[unlikely]]
            utility::leave_for_linux(*this);
    }
    if (is_followed_) [[unlikely]]
        let_tracer_follow();
    Core::current().leave_kernel();
}

// Such a thread never takes the short way out of the LWK.
[[gnu::noinline]] void Thread::let_tracer_follow()
{
    checks.set_traced(is_traced());
    if (is_traced()) {
        context.start_debugging(tracer_wishes(NAGI_STEP));
        if (!arch::fetches_see_stores())
            space().pages.lock()->note_patches_in_window();
    }
    is_followed_ = must_be_followed(*this);
    request_work();
}

void Thread::take_core(Core& core)
{
    MemoryTask::take_core(core);
    rseq.was_interrupted.store(true, std::memory_order_relaxed);
}

void Thread::leave_core(Core& core, bool core_goes_idle)
{
    if (const auto id = std::exchange(rseq.concurrency_id, {}))
        program().concurrency_ids.give(*id);
    MemoryTask::leave_core(core, core_goes_idle);
}

// Linux has cleared a borrower's word as its shadow left, but knows nothing of the waiters here.
void Thread::end()
{
    if (const uint64_t word = raw(word_that_linux_clears()))
        program().futexes.wake(word, 1);
    set_clock(false, arch::cycles());
    Core::current().retire();
}

void Thread::destroy()
{
    Program& own = program();
    const unsigned own_slot = slot();
    if (published_) {
        own.remove_thread(*this);
        slots::fill(own_slot, nullptr);
    }
    if (is_borrower())
        own.count_borrowers(-1);
    destroy_in_frame(*this);
    slots::give(own_slot, own.job());
    own.release();
}

} // namespace nagi

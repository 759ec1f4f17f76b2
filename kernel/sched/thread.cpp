#include "kernel/sched/thread.h"

#include "kernel/mm/address_space.h"
#include "kernel/mm/linux_policy.h"
#include "kernel/mm/watch.h"
#include "kernel/offload/offload.h"
#include "kernel/process/signal.h"
#include "kernel/sched/core.h"
#include "kernel/sched/slots.h"
#include "lwk/restrictions.h"

namespace nagi {

Result<Thread*> Thread::create(AddressSpace& space, Main main)
{
    const unsigned slot = TRY(slots::take(space.job()));
    auto created = create_in_frame<Thread>(space, main);
    if (!created) {
        slots::give(slot, space.job());
        return created;
    }
    Thread& thread = *created.take();
    space.hold();
    thread.mailbox.slot = slot;
    thread.mailbox.asked = 1;
    thread.mailbox.thread_asleep = 1;
    thread.mailbox.space = space.handle();
    thread.mailbox.shared = raw(physical(&space.record()));
    if (const auto made = thread.context.create(slot, begin); !made) {
        thread.destroy();
        return made.error();
    }
    return &thread;
}

Result<void> Thread::publish(const CpuSet& allowed, Core& first_core, const Thread* parent)
{
    affinity = allowed;
    core = &first_core;
    mailbox.core = first_core.index();
    mailbox.registers = raw(physical(&registers()));
    mailbox.thread_pointer = context.thread_pointer();
    published_ = true;
    slots::fill(mailbox.slot, this);
    if (space_.add_thread(*this, parent))
        return {};
    // Something may have woken it already, so it must end as any other does.
    slots::with_thread(mailbox.slot, [](Thread& thread) { thread.dismiss(); });
    return Errno::Killed;
}

void Thread::destroy()
{
    AddressSpace& space = space_;
    const unsigned slot = mailbox.slot;
    if (published_) {
        space.remove_thread(*this);
        slots::fill(slot, nullptr);
    }
    if (is_guest)
        space.count_guests(-1);
    destroy_in_frame(*this);
    slots::give(slot, space.job());
    space.release();
}

void Thread::begin()
{
    Thread& self = current();
    Core::current().finish_switch();
    self.state_.exchange(State::Awake);
    if (offload::await_answer(self)) {
        self.set_clock(true, arch::cycles());
        self.main_(self);
    }
    self.request_work();
    self.return_to_program();
}

CpuSet Thread::allowed_cpus()
{
    affinity_lock_.lock();
    const CpuSet allowed = affinity;
    affinity_lock_.unlock();
    return allowed;
}

// Adding first keeps the set from being empty for a core that reads it meanwhile.
Result<void> Thread::allow_cpus(const CpuSet& wanted)
{
    const CpuSet allowed = wanted & space_.job().cores;
    if (allowed.count() == 0)
        return Errno::Invalid;
    affinity_lock_.lock();
    allowed.for_each([&](unsigned cpu) { affinity.add(cpu); });
    affinity.for_each([&](unsigned cpu) {
        if (!allowed.contains(cpu))
            affinity.remove(cpu);
    });
    affinity_lock_.unlock();
    poke();
    return {};
}

void Thread::set_tid_to_clear(UserAddr address)
{
    tid_to_clear = address;
    mailbox.tid_to_clear = is_guest ? raw(address) : 0;
}

// Linux has cleared a guest's word as its shadow left, but knows nothing of the waiters here.
void Thread::end()
{
    if (mailbox.tid_to_clear != 0)
        space_.futexes.wake(mailbox.tid_to_clear, 1);
    Core::current().retire(*this);
}

void Thread::sleep(uint64_t deadline)
{
    State expected = State::Awake;
    if (state_.compare_exchange_strong(expected, State::Asleep)) {
        const OffTheClock asleep(*this);
        Core::current().block(*this, deadline);
    }
    // An exchange, so that we see all that a second waker has published.
    state_.exchange(State::Awake);
}

void Thread::wake()
{
    if (state_.exchange(State::Notified) == State::Asleep)
        Core::make_ready(*this);
}

void Thread::poke()
{
    request_work();
    wake();
    if (on_core)
        core.load()->interrupt();
}

void Thread::dismiss()
{
    store_release(mailbox.dismissed, 1);
    poke();
}

Result<void> Thread::pause_for_breath() const
{
    Core& here = Core::current();
    here.show_progress();
    here.serve();
    return is_dismissed() ? Errno::Killed : Errno::None;
}

void Thread::return_to_program()
{
    while (has_work()) {
        work_.exchange(false);
        if (is_dismissed())
            end();
        if (has_posted_events) [[unlikely]]
            watch::await_readers(*this);
        if (rseq.was_interrupted.load(std::memory_order_relaxed))
            restart_sequence(*this);
        if (signal || needs_attention())
            deliver_signal(*this);
        if (!registers().can_resume()) [[unlikely]] {
            raise_fault(*this, {SIGSEGV, SI_KERNEL});
            request_work();
        }
        if (space_.paused) [[unlikely]]
            std::ignore = space_.layout.lock(*this);
        keep_policy_known(*this);
        arch::restrict_program(mailbox.restrictions);
        Core::current().share_with_others(*this);
    }
    // A traced thread never takes the short way out of a system call.
    if (space_.is_traced()) [[unlikely]]
        request_work();
    Core::current().leave_kernel();
}

// Returns whether it was running. The driver reads these fields, and retries if the version has changed.
bool Thread::set_clock(bool running, uint64_t now)
{
    const bool was_running = mailbox.running_since != 0;
    if (running != was_running) {
        store_release(mailbox.clock_version, mailbox.clock_version + 1);
        store_release(mailbox.run_cycles, mailbox.run_cycles + (running ? 0 : now - mailbox.running_since));
        store_release(mailbox.running_since, running ? now : 0);
        store_release(mailbox.clock_version, mailbox.clock_version + 1);
    }
    return was_running;
}

} // namespace nagi

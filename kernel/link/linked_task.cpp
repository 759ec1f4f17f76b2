#include "kernel/link/linked_task.h"

#include <asm/unistd.h>

#include <cstring>

#include "kernel/link/channel.h"
#include "kernel/link/slots.h"
#include "kernel/sched/clock.h"
#include "kernel/sched/core.h"

namespace nagi {
namespace {

constexpr int looks_between_pauses = 512;

bool is_answered(const nagi_mailbox& mailbox) { return load_acquire(mailbox.answered) == mailbox.asked; }

// A system call counts once, however many requests it takes.
void count_call(arch::Registers& registers, nagi_core_record& record)
{
    if (registers.mark_forwarded() && registers.call_number() < NAGI_SYSCALL_SLOTS) {
        record.counters.forwarded++;
        record.calls.forwarded[registers.call_number()]++;
    }
}

} // namespace

// Never inlined, so that a profile tells polling from work.
[[gnu::noinline]] static bool poll_for_answer(Core& core, const nagi_mailbox& mailbox, uint64_t until)
{
    for (; arch::cycles() < until && !core.is_crowded(); arch::relax()) {
        for (int look = 0; look < looks_between_pauses; look++) {
            if (is_answered(mailbox))
                return true;
        }
        core.serve(); // Linux may need a page of ours before it can answer.
    }
    return false;
}

LinkedTask::LinkedTask(const Job& job, unsigned slot, uint64_t handle, const nagi_space_record& record)
    : Task(job)
{
    mailbox_.slot = slot;
    mailbox_.asked = 1;
    mailbox_.thread_asleep = 1;
    mailbox_.signal_mask = blockable_signals;
    mailbox_.state_at = raw(address_of_state());
    mailbox_.affinity_at = raw(physical(&affinity().mask()));
    mailbox_.space = handle;
    mailbox_.shared = raw(physical(&record));
}

void LinkedTask::inherit(const LinkedTask& parent)
{
    mailbox_.priority = parent.priority();
    mailbox_.limits = parent.limits(); // An order may use them before the driver has given any.
    mailbox_.signal_mask = parent.signal_mask();
    failed_polls_ = parent.failed_polls_;
}

void LinkedTask::publish(const CpuSet& allowed, Core& first_core)
{
    place(allowed, first_core);
    mailbox_.core = first_core.index();
    mailbox_.registers = raw(physical(&registers()));
    mailbox_.state = raw(physical(context.state()));
    slots::fill(slot(), this);
}

void LinkedTask::take_core(Core& core)
{
    mailbox_.migrations += mailbox_.core != core.index();
    store_release(mailbox_.core, core.index());
}

Result<long> LinkedTask::ask(nagi_operation operation, const Arguments& arguments, unsigned number)
{
    if (is_dismissed()) [[unlikely]] {
        request_work();
        return Errno::Killed;
    }
    const uint64_t start = arch::cycles();
    const bool was_running = set_clock(false, start);
    Core& core = Core::current();
    if (is_traced()) [[unlikely]]
        context.set_aside();
    mailbox_.request.operation = operation;
    mailbox_.request.number = number;
    mailbox_.key_rights = arch::key_rights();
    std::memcpy(mailbox_.request.args, &arguments, sizeof arguments);
    store_release(mailbox_.asked, mailbox_.asked + 1);
    arch::full_barrier(); // Pairs with the one after the driver sets shadow_asleep.
    if (has_reflection()) [[unlikely]]
        reflect_request();
    else if (load_acquire(mailbox_.shadow_asleep))
        channel::ring_doorbell(core, mailbox_.slot);
    arch::keep_up(core, start, false);
    core.show_progress();
    if (++core.counters().trips % 8 == 0) // Or a proxy that always answers at once could keep orders waiting.
        core.serve();
    if (operation != NAGI_TAKE_SIGNAL && operation != NAGI_TRACE && operation != NAGI_SHOW_CALL &&
        operation != NAGI_SAMPLE)
        count_call(registers(), core.record());

    if (!core.is_crowded()) {
        const bool answered =
            poll_for_answer(core, mailbox_, start + clock::to_cycles(nagi_polling_ns(failed_polls_)));
        failed_polls_ = answered ? 0 : failed_polls_ + 1;
    }
    const Result<long> answer = is_answered(mailbox_) ? take_answer() : await_answer();
    const uint64_t end = arch::cycles();
    set_clock(was_running, end);
    if (operation != NAGI_RUN_ON_LINUX)
        Core::current().counters().linux_wait_ns += clock::to_nanoseconds(end - start);
    return answer;
}

Result<long> LinkedTask::await_answer()
{
    if (!is_answered(mailbox_)) {
        context.set_aside(); // A tracer may come at any time.
        store_release(mailbox_.thread_asleep, 1);
        arch::full_barrier(); // Pairs with the one after the driver's answer.
        if (has_reflection()) [[unlikely]]
            reflect_sleep();
        while (!is_answered(mailbox_) && !is_dismissed())
            sleep();
    }
    store_release(mailbox_.thread_asleep, 0);
    return take_answer();
}

inline Result<long> LinkedTask::take_answer()
{
    if (has_reflection()) [[unlikely]]
        reflect_answer_taken();
    context.take_up();
    if (needs_attention() || is_dismissed())
        request_work();
    return is_answered(mailbox_) ? from_linux(mailbox_.result) : Errno::Killed;
}

bool LinkedTask::lend_shadow_if_wanted()
{
    if (!(std::atomic_ref(mailbox_.attention).fetch_and(~NAGI_SHADOW_WANTED) & NAGI_SHADOW_WANTED))
        return false;
    std::ignore = perform(__NR_getpid);
    return true;
}

void LinkedTask::dismiss()
{
    store_release(mailbox_.dismissed, 1);
    poke();
}

Result<void> LinkedTask::between_steps() const
{
    Core& here = Core::current();
    here.show_progress();
    here.serve();
    return is_dismissed() ? Errno::Killed : Errno::None;
}

// The driver reads these fields, and retries if the version has changed.
bool LinkedTask::set_clock(bool running, uint64_t now)
{
    const bool was_running = mailbox_.running_since != 0;
    if (running != was_running) {
        if (is_metered()) [[unlikely]]
            run_meter(running);
        store_release(mailbox_.clock_version, mailbox_.clock_version + 1);
        store_release(mailbox_.run_cycles,
                      mailbox_.run_cycles + (running ? 0 : now - mailbox_.running_since));
        store_release(mailbox_.running_since, running ? now : 0);
        store_release(mailbox_.clock_version, mailbox_.clock_version + 1);
    }
    return was_running;
}

uint64_t LinkedTask::user_ns() const
{
    for (;; spin_once()) {
        const uint32_t version = load_acquire(mailbox_.clock_version);
        const uint64_t since = load_acquire(mailbox_.running_since),
                       before = load_acquire(mailbox_.run_cycles);
        const int64_t latest = since != 0 ? static_cast<int64_t>(arch::cycles() - since) : 0;
        if (version % 2 == 0 && load_acquire(mailbox_.clock_version) == version)
            return mailbox_.usage.user_ns + clock::to_nanoseconds(before + std::max<int64_t>(latest, 0));
    }
}

nagi_usage LinkedTask::usage() const
{
    const nagi_usage& on_linux = mailbox_.usage;
    return {user_ns(),
            on_linux.system_ns,
            on_linux.minor_faults + mailbox_.faults,
            on_linux.major_faults,
            on_linux.blocks_read,
            on_linux.blocks_written,
            on_linux.sleeps + mailbox_.sleeps,
            on_linux.preemptions + mailbox_.preemptions};
}

void LinkedTask::set_waiting_for_date(bool waits)
{
    store_release(mailbox_.waits_for_date, waits);
    if (waits) // Either the driver finds the flag when the clock is set, or we find the new date.
        arch::full_barrier();
}

} // namespace nagi

#include "kernel/offload/offload.h"

#include <asm/unistd.h>

#include "kernel/sched/clock.h"
#include "kernel/sched/core.h"
#include "lwk/upkeep.h"

namespace nagi::offload {
namespace {

constexpr int looks_between_pauses = 512;

bool is_answered(const nagi_mailbox& mailbox) { return load_acquire(mailbox.answered) == mailbox.asked; }

void ring_doorbell(Core& core, unsigned slot)
{
    // Linux empties the ring in its interrupt handler, which waits for nothing of ours.
    while (!nagi_ring_push(&core.record().channel.to_linux, slot)) {
        core.show_progress();
        spin_once();
    }
    core.counters().doorbells++;
    arch::interrupt_linux(core.record());
}

// A system call counts once, however many requests it takes.
void count_call(Thread& self, nagi_core_record& record)
{
    arch::Registers& registers = self.registers();
    if (registers.mark_forwarded() && registers.call_number() < NAGI_SYSCALL_SLOTS) {
        record.counters.forwarded++;
        record.calls.forwarded[registers.call_number()]++;
    }
}

bool poll(Core& core, const nagi_mailbox& mailbox, uint64_t until)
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

} // namespace

Result<long> ask(Thread& self, nagi_operation operation, const Arguments& arguments, unsigned number)
{
    if (self.is_dismissed()) [[unlikely]] {
        self.request_work();
        return Errno::Killed;
    }
    const uint64_t start = arch::cycles();
    Thread::OffTheClock waiting(self, start);
    Core& core = Core::current();
    nagi_mailbox& mailbox = self.mailbox;
    mailbox.request.operation = operation;
    mailbox.request.number = number;
    mailbox.key_rights = arch::key_rights();
    std::copy(arguments.begin(), arguments.end(), mailbox.request.args);
    store_release(mailbox.asked, mailbox.asked + 1);
    full_barrier(); // Pairs with the one after the driver sets shadow_asleep.
    if (load_acquire(mailbox.shadow_asleep))
        ring_doorbell(core, mailbox.slot);
    arch::keep_up(core, start, false);
    core.show_progress();
    core.serve(); // Or a proxy that always answers at once could keep Linux's own calls waiting.
    if (operation != NAGI_TAKE_SIGNAL && operation != NAGI_TRACE)
        count_call(self, core.record());

    if (!core.is_crowded()) {
        const bool answered =
            poll(core, mailbox, start + clock::to_cycles(nagi_polling_ns(self.failed_polls)));
        self.failed_polls = answered ? 0 : self.failed_polls + 1;
    }
    const Result<long> answer = await_answer(self);
    const uint64_t end = arch::cycles();
    waiting.end(end);
    Core::current().counters().linux_wait_ns += clock::to_nanoseconds(end - start);
    return answer;
}

Result<long> await_answer(Thread& self)
{
    nagi_mailbox& mailbox = self.mailbox;
    if (!is_answered(mailbox)) {
        store_release(mailbox.thread_asleep, 1);
        full_barrier(); // Pairs with the one after the driver's answer.
        while (!is_answered(mailbox) && !self.is_dismissed())
            self.sleep();
    }
    store_release(mailbox.thread_asleep, 0);
    if (self.needs_attention() || self.is_dismissed())
        self.request_work();
    return is_answered(mailbox) ? from_linux(mailbox.result) : Errno::Killed;
}

bool lend_shadow_if_wanted(Thread& self)
{
    if (!(std::atomic_ref(self.mailbox.attention).fetch_and(~NAGI_SHADOW_WANTED) & NAGI_SHADOW_WANTED))
        return false;
    std::ignore = perform(self, __NR_getpid);
    return true;
}

} // namespace nagi::offload

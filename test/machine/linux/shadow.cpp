#include <atomic>
#include <cstring>
#include <mutex>

#include "base/atomic.h"
#include "kernel/sched/clock.h"
#include "test/machine/linux/process.h"

namespace sim {

using nagi::load_acquire, nagi::store_release;

namespace {

// Linux may take long before a request has its effect, and after.
void take_a_while()
{
    if (one_in(4))
        pass_time(below(microsecond << below(9)));
}

} // namespace

void Process::end(int with_status)
{
    status = status.value_or(with_status);
    for (Shadow* shadow : shadows)
        wake(shadow->actor);
}

Shadow::Shadow(Process& owner, nagi_mailbox& first, int id)
    : process(owner), tid(id), actor(start_actor([this] { run(); })), mailbox_(&first), slot_(first.slot)
{
    process.shadows.push_back(this);
    process.space->shadows++;
}

void Shadow::wake_for_date()
{
    drain_stores();
    if (load_acquire(mailbox_->waits_for_date))
        ring(load_acquire(mailbox_->core), slot_);
}

void Shadow::raise_stack_limit(uint64_t bytes)
{
    mailbox_->limits.stack = process.space->record->limits.stack = bytes;
    call_for_attention(NAGI_SHADOW_WANTED);
}

void Shadow::trace(unsigned wishes, Tracer tracer)
{
    tracer_ = std::move(tracer);
    mailbox_->is_traced = tracer_ != nullptr;
    mailbox_->tracer_wishes = wishes;
    call_for_attention(NAGI_WAS_STOPPED);
}

void Shadow::bind(nagi_mailbox& mailbox)
{
    mailbox_ = &mailbox;
    slot_ = mailbox.slot;
    near_ = &open_near_side(mailbox);
    listen(slot_, &actor);
    mailbox.priority = mailbox.priority.stride != 0 ? mailbox.priority : nagi_priority{1024, 0, 0};
    mask_ = mailbox.signal_mask;
    mailbox.limits = usual_limits;
    mailbox.ids = {{1000, 1001, 1002}, {100, 101, 102}, true};
    mailbox.pid = process.pid;
    store_release(mailbox.tid, tid);
}

void Shadow::call_for_attention(nagi_attention why)
{
    is_told_ = true;
    std::atomic_ref(mailbox_->attention) |= why;
}

void Shadow::answer(long result)
{
    take_a_while();
    is_told_ = false;
    listen_for_signals();
    if (has_signal())
        call_for_attention(NAGI_SIGNAL_HELD);
    if (before_answer)
        before_answer(*mailbox_, request_);
    mailbox_->payload = payload_;
    mailbox_->result = result;
    const uint32_t number = near_->asked;
    store_release(mailbox_->answered, number);
    near_->answered = number;
    if (near_ != mailbox_) {
        const Time poll_ends = now() + below(microsecond << below(8));
        spin_until([&] { return load_acquire(near_->crossing.taken) == number || now() >= poll_ends; });
    } else {
        drain_stores();
    }
    if (near_ != mailbox_ ? load_acquire(near_->crossing.taken) != number
                          : load_acquire(mailbox_->thread_asleep))
        ring(load_acquire(mailbox_->core), slot_);
}

bool Shadow::take_request()
{
    const auto has_request = [&] { return load_acquire(near_->asked) != near_->answered; };
    const Time poll_ends = now() + below(microsecond << below(8));
    spin_until([&] { return has_request() || now() >= poll_ends; });
    if (!has_request()) {
        store_release(mailbox_->shadow_asleep, 1);
        for (drain_stores(); !has_request() && !must_leave();) {
            if (is_told_ || !has_signal()) {
                sleep();
                continue;
            }
            call_for_attention(NAGI_SHADOW_WANTED);
            ring(load_acquire(mailbox_->core), slot_);
        }
        store_release(mailbox_->shadow_asleep, 0);
    }
    if (must_leave())
        return false;
    take_a_while();
    store_release(mailbox_->crossing.heard, near_->asked);
    request_ = near_->request;
    payload_ = mailbox_->payload;
    std::memcpy(&payload_, &near_->payload, nagi_request_size(request_.operation));
    take_over_signals();
    if (tracer_) {
        auto& context = *nagi::direct<nagi::arch::Context>(PhysAddr{mailbox_->state});
        const bool was_steered = context.is_steered();
        tracer_(request_, context);
        if (context.is_steered() && !was_steered)
            call_for_attention(NAGI_WAS_STOPPED);
    }
    return true;
}

void Shadow::dismiss_thread()
{
    listen(slot_, nullptr);
    const unsigned core = load_acquire(mailbox_->core);
    nagi_process_usage& sums = nagi::direct<nagi_space_record>(PhysAddr{mailbox_->shared})->usage;
    const bool counts = !mailbox_->is_borrower;
    static Lock shadows_lock;
    const std::scoped_lock held(shadows_lock);
    if (counts) {
        store_release(sums.version, sums.version + 1);
        drain_stores();
        nagi_add_usage(&sums.others, &mailbox_->usage);
        sums.others.user_ns += nagi::clock::to_nanoseconds(load_acquire(mailbox_->run_cycles));
    }
    store_release(mailbox_->dismissed, 1);
    if (counts)
        store_release(sums.version, sums.version + 1);
    drain_stores();
    ring(core, slot_);
}

// The last thread may be left for the end of its address space to dismiss.
void Shadow::leave_space(Space& space)
{
    if (const uint64_t word = mailbox_->tid_to_clear) {
        uint32_t zero = 0;
        space.copy(&zero, word, sizeof zero, Access::Write);
    }
    if (space.shadows > 1 || one_in(2))
        dismiss_thread();
    else
        listen(slot_, nullptr);
    if (--space.shadows == 0)
        space.end();
    process.lends_space = false;
}

void Shadow::run()
{
    bind(*mailbox_);
    for (long result = 0; !must_leave();) {
        answer(result);
        if (take_request())
            result = serve(std::bit_cast<Arguments>(request_.args));
    }
    has_exited_ = true;
    leave_space(*process.space);
    std::erase(process.shadows, this);
    if (process.has_ended())
        process.end(0);
}

} // namespace sim

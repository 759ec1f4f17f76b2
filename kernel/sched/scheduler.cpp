// Which thread runs where, and the switch from one to the next.
#include "kernel/sched/clock.h"
#include "kernel/sched/core.h"

namespace nagi {

Core& Core::choose(const CpuSet& allowed, Core& usual)
{
    Core* best = &usual;
    int least = allowed.contains(usual.cpu()) ? usual.load_.load() : std::numeric_limits<int>::max();
    if (least > 0) {
        allowed.for_each([&](unsigned cpu) {
            Core* const other = with_cpu(cpu);
            if (const int load = other->load_; load < least) {
                best = other;
                least = load;
            }
        });
    }
    return *best;
}

void Core::make_ready(Task& woken)
{
    Core& last = woken.last_core();
    (woken.on_core_ ? last : choose(woken.affinity_, last)).enqueue(woken);
}

void Core::change_load(int change)
{
    if (load_.fetch_add(change) == (change > 0 ? 1 : 2))
        at_index(job_index_.load(std::memory_order_relaxed)).crowded_in_job_ += change;
}

void Core::enqueue(Task& ready)
{
    ready.core_ = this;
    {
        const auto queue = queue_.lock();
        job_index_.store(ready.job().index, std::memory_order_relaxed);
        change_load(+1);
        if (queue->push(ready, turn_cycles_))
            preempt_.store(true, std::memory_order_relaxed);
    }
    if (Core& waker = current(); this == &waker) {
        if (task)
            task->request_work();
    } else if (arch::full_barrier(); watches_load_) {
        return;
    } else if (waker.wakes_late_) {
        waker.to_wake_.add(cpu());
    } else {
        arch::interrupt_core(record());
    }
}

Core::LateWakeUps::~LateWakeUps()
{
    core_.wakes_late_ = false;
    core_.to_wake_.for_each([this](unsigned cpu) {
        core_.to_wake_.remove(cpu);
        arch::interrupt_core(with_cpu(cpu)->record());
    });
}

Task* Core::steal()
{
    if (at_index(job_index_.load(std::memory_order_relaxed))
            .crowded_in_job_.load(std::memory_order_relaxed) <= 0)
        return nullptr;
    for (unsigned index = 0; index < boot_record->core_count; index++) {
        Core& other = at_index(index);
        if (&other == this || (task && !task->job().cores.contains(other.cpu())) || !other.is_crowded())
            continue;
        Task* const stolen = other.queue_.lock()->steal(
            [&](const Task& waiting) { return !waiting.on_core_ && waiting.affinity_.contains(cpu()); });
        if (stolen) {
            other.change_load(-1);
            job_index_.store(stolen->job().index, std::memory_order_relaxed);
            change_load(+1);
            stolen->core_ = this;
            return stolen;
        }
    }
    return nullptr;
}

Task& Core::wait_for_task()
{
    for (;; halt()) {
        serve();
        if (Task* const next = queue_.lock()->pop())
            return *next;
        if (Task* const stolen = steal())
            return *stolen;
    }
}

void Core::begin_turn(Task& next)
{
    preempt_.store(false, std::memory_order_relaxed);
    turn_end_ = arch::cycles() + next.turn_left;
}

void Core::end_turn(Task& last) const { last.turn_left = turn_end_ - arch::cycles(); }

// The core idles on the sleeper's own stack, so waking it again costs no switch.
void Core::block(Task& self, uint64_t deadline)
{
    end_turn(self);
    change_load(-1);
    if (deadline != arch::never)
        add_sleeper(self, deadline);
    Task& next = wait_for_task();
    if (&next == &self)
        begin_turn(self);
    else
        switch_to(&next, Leaving::Asleep);
    if (deadline != arch::never)
        remove_sleeper(self);
    current().arm_timer();
}

bool Core::share_with_others(Task& self)
{
    const bool gives_way = !self.affinity_.contains(cpu()) || (is_crowded() && must_give_way(self));
    if (gives_way) {
        end_turn(self);
        give_way(self);
    }
    current().arm_timer();
    return gives_way;
}

bool Core::must_give_way(Task& self)
{
    const uint64_t now = arch::cycles();
    const bool turn_is_over = now >= turn_end_;
    if (!preempt_.exchange(false) && !turn_is_over)
        return false;
    if (!queue_.lock()->lets_go_on(self, turn_is_over))
        return true;
    if (turn_is_over)
        turn_end_ = now + turn_cycles_;
    return false;
}

void Core::yield(Task& self)
{
    self.turn_left = 0;
    give_way(self);
    self.request_work();
}

void Core::give_way(Task& self)
{
    Task* const next = queue_.lock()->pop();
    if (!next && self.affinity_.contains(cpu()))
        return;
    const Task::OffTheClock waiting(self);
    change_load(-1);
    switch_to(next, Leaving::Ready);
}

void Core::retire()
{
    change_load(-1);
    Task* const next = queue_.lock()->pop();
    switch_to(next, Leaving::Dead);
    __builtin_unreachable();
}

void Core::run_idle()
{
    for (enter_kernel();;)
        switch_to(&wait_for_task(), Leaving::Asleep);
}

void Core::switch_to(Task* next, Leaving how)
{
    previous_ = std::exchange(task, next);
    previous_left_ = how;
    counters().switches++;
    if (previous_)
        previous_->leave_core(*this, !next);
    if (next) {
        next->on_core_ = true;
        next->take_core(*this);
        next->request_work(); // Its affinity may have changed while it waited.
        begin_turn(*next);
    }
    arch::Context::switch_to(previous_ ? &previous_->context : nullptr, next ? &next->context : nullptr,
                             idle_stack_pointer_);
    current().finish_switch();
}

// Only now is the previous thread's stack free for another core, or to be given back.
void Core::finish_switch()
{
    Task* const previous = std::exchange(previous_, nullptr);
    if (!previous)
        return;
    if (previous_left_ == Leaving::Dead)
        return previous->destroy();
    previous->on_core_ = false;
    if (previous_left_ == Leaving::Ready) {
        choose(previous->affinity_, *this).enqueue(*previous);
        preempt_.store(false, std::memory_order_relaxed);
    }
}

} // namespace nagi

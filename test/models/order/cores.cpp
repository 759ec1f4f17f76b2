// Between the LWK's cores.
#include "kernel/hal/user.h"
#include "kernel/link/mutex.h"
#include "kernel/mm/tlb.h"
#include "kernel/process/actions.h"
#include "test/models/order/machine.h"

namespace nagi {

void arch::halt_until_interrupt() { stage_pause(); }

namespace {

Actor& task(unsigned index) { return machine().tasks[index]; }
MemoryCore& core(unsigned index) { return machine().cores[index]; }

SpinLock spin_lock;
SharedSpinLock shared_lock;
PagesLock pages_lock;
Mutex mutex;

Tlb& tlb()
{
    static Tlb only;
    return only;
}

void load_space() { Tlb::load(MemoryCore::current(), &tlb()); }
void flush() { tlb().flush({}); }

void load_space_on_second_core()
{
    core(1).tlb = &tlb();
    tlb().cores_.add(1);
}

SignalActions& actions()
{
    static SignalActions only;
    return only;
}

SignalAction& first_action() { return actions().actions_[0]; }

void change_action()
{
    SignalAction wanted;
    wanted.restorer = decltype(wanted.restorer){1};
    std::ignore = actions().change(task(0), 1, wanted);
}

void read_action() { data = static_cast<uint64_t>(actions().of(1).restorer); }

} // namespace

SCENE(a_spin_lock_passes_without_its_data)
{
    spin_lock.lock();
    SHARE(spin_lock.held_), SHARE(data);
    on_core(0, "holder", [] { write_data(), spin_lock.unlock(); });
    on_core(1, "next", [] { spin_lock.lock(), miss_data(); });
}

SCENE(a_spin_lock_passes_to_a_waiter_without_its_data)
{
    spin_lock.lock();
    SHARE(spin_lock.held_), SHARE(data);
    on_core(1, "waiter", [] { spin_lock.lock(), miss_data(); });
    on_core(0, "holder", [] { write_data(), spin_lock.unlock(); });
}

SCENE(a_core_in_line_for_a_spin_lock_wipes_out_its_call)
{
    spin_lock.lock();
    SHARE(core(0).next_in_line_), SHARE(core(1).is_first_in_line_);
    ends(core(1).is_first_in_line_, false);
    on_core(0, "first", [] { spin_lock.lock(); });
    on_core(1, "second", [] { reads(core(1).is_first_in_line_, false), spin_lock.lock(); });
    on_linux("holder", [] { spin_lock.unlock(); });
}

SCENE(a_core_in_line_for_a_spin_lock_wipes_out_its_follower)
{
    spin_lock.lock();
    SHARE(spin_lock.last_in_line_), SHARE(core(0).next_in_line_);
    ends(core(0).next_in_line_, 0);
    on_core(0, "first", [] { spin_lock.lock(); });
    on_core(1, "second", [] { spin_lock.lock(); });
}

SCENE(a_reader_gets_a_lock_without_what_was_written)
{
    shared_lock.lock();
    SHARE(shared_lock.state_), SHARE(data);
    on_core(0, "writer", [] { write_data(), shared_lock.unlock(); });
    on_core(1, "reader", [] { shared_lock.lock_shared(), miss_data(); });
}

SCENE(a_writer_gets_a_lock_before_a_reader_is_done)
{
    shared_lock.lock_shared();
    SHARE(shared_lock.state_), SHARE(data);
    on_core(0, "writer", [] { shared_lock.lock(), write_data(); });
    on_core(1, "reader", [] {
        reads(data, 1);
        if (data)
            shared_lock.unlock_shared();
    });
}

SCENE(a_writer_ends_a_lease_without_what_was_done_under_it)
{
    core(1).fault_lease.lock_.lock();
    pages_lock.leased_to_.add(1);
    pages_lock.has_leases_ = true;
    SHARE(core(1).fault_lease.lock_.held_), SHARE(data);
    on_core(1, "faulter", [] { write_data(), core(1).fault_lease.lock_.unlock(); });
    on_core(0, "writer", [] { pages_lock.lock(), miss_data(); });
}

SCENE(a_mutex_passes_without_its_data)
{
    mutex.try_lock();
    SHARE(mutex.held_), SHARE(data);
    on_core(0, "holder", [] { write_data(), mutex.unlock(); });
    on_core(1, "next", [] { mutex.lock(task(1)).take().release(), miss_data(); });
}

SCENE(a_task_sleeps_on_a_mutex_that_is_free)
{
    mutex.try_lock();
    SHARE(mutex.held_), SHARE(mutex.waiter_count_);
    on_core(1, "waiter", [] { std::ignore = mutex.wait(task(1)); });
    on_core(0, "holder", [] { reads(mutex.waiter_count_, 0), mutex.unlock(); });
}

SCENE(a_task_wakes_without_the_reason)
{
    SHARE(task(0).state_), SHARE(data);
    on_core(1, "waker", [] { write_data(), task(0).wake(); });
    on_core(0, "sleeper", [] { task(0).sleep(), miss_data(); });
}

SCENE(a_task_moves_to_another_core_without_its_context)
{
    core(0).previous_ = &task(0);
    core(1).load_ = 0;
    SHARE(task(0).on_core_), SHARE(data);
    on_core(0, "old", [] { write_data(), core(0).finish_switch(); });
    on_core(1, "new", [] { Core::make_ready(task(0)), core(1).wait_for_task(), miss_data(); });
}

SCENE(a_task_gets_a_core_and_neither_its_work_nor_an_interrupt)
{
    task(0).on_core_ = task(0).work_ = false;
    core(0).task = nullptr;
    SHARE(task(0).on_core_), SHARE(task(0).work_);
    ends(task(0).work_, true);
    on_core(0, "task", [] { core(0).switch_to(&task(0), {}), task(0).take_work(); });
    on_core(1, "poker", [] { reads(task(0).on_core_, false), task(0).poke(); });
}

SCENE(a_core_wakes_and_misses_a_flush_that_did_not_wait_for_it)
{
    load_space_on_second_core();
    SHARE(core(1).is_halted), SHARE(core(1).flushes_asked);
    on_core(1, "sleeper", [] { reads(core(1).flushes_asked, 0), core(1).halt(), core(1).serve(); });
    on_core(0, "flusher", flush);
}

SCENE(a_flush_passes_a_halted_core_whose_store_is_on_its_way)
{
    load_space_on_second_core();
    SHARE(core(1).is_halted), SHARE(data);
    on_core(1, "sleeper", [] { write_data(), core(1).halt(); });
    on_core(0, "flusher", [] { flush(), miss_data(); });
}

SCENE(a_core_serves_a_flush_and_misses_what_came_before)
{
    load_space_on_second_core();
    SHARE(core(1).flushes_asked), SHARE(data);
    on_core(0, "flusher", [] { write_data(), flush(); });
    on_core(1, "other", [] { core(1).serve(), miss_data(); });
}

SCENE(a_flush_ends_while_a_store_of_another_core_is_on_its_way)
{
    load_space_on_second_core();
    SHARE(core(1).flushes_done), SHARE(data);
    on_core(0, "flusher", [] { flush(), miss_data(); });
    on_core(1, "other", [] { write_data(), core(1).serve(); });
}

SCENE(a_core_joins_an_address_space_and_misses_a_flush)
{
    machine();
    SHARE(tlb().version_), SHARE(tlb().cores_.mask_.words[0]);
    on_core(0, "flusher", flush);
    on_core(1, "joiner", [] { reads(tlb().version_, 0), load_space(); });
}

SCENE(a_waiter_counts_itself_too_late_for_a_waker_on_linux)
{
    static uint32_t tally;
    static const auto address_of = [](const volatile void* word) {
        return UserAddr{reinterpret_cast<uint64_t>(word)};
    };
    SHARE(tally), SHARE(data);
    on_core(0, "waiter", [] {
        uint32_t found = 0;
        arch::compare_exchange_user(address_of(&tally), &found, 1);
        arch::try_load_user(address_of(&data), &found);
    });
    on_linux("waker", [] {
        reads(tally, 0), write_data(), arch::full_barrier();
        load_acquire(tally);
    });
}

SCENE(an_action_changes_before_its_version)
{
    SHARE(actions().version_), SHARE(first_action().restorer);
    on_core(0, "changer", change_action);
    on_core(1, "reader", [] { reads(actions().version_, 0), read_action(); });
}

SCENE(an_action_changes_after_its_version)
{
    SHARE(actions().version_), SHARE(first_action().restorer);
    on_core(0, "changer", change_action);
    on_core(1, "reader", [] { reads(first_action().restorer, 0), read_action(); });
}

} // namespace nagi

#include "kernel/process/clone.h"

#include <cstring>

#include "kernel/hal/user.h"
#include "kernel/link/slots.h"
#include "kernel/mm/far/pager.h"
#include "kernel/mm/window.h"
#include "kernel/process/program.h"
#include "kernel/process/start.h"

namespace nagi {
namespace {

// Pages that Linux has seen cannot be shared, and a few are copied sooner than Linux lets go of them.
constexpr size_t most_worth_copying = 512 << 10;

void start_thread(Thread& self)
{
    slots::index_ids(self.slot());
    std::ignore = UserPtr<int>(self.tid_to_set).write_if_given(self.tid());
}

// The parent's core looks idle while it waits for Linux, so the child starts from the next one.
Core& core_for_child(const Thread& parent)
{
    const Core& own = Core::current();
    for (unsigned step = 1; step < boot_record->core_count; step++) {
        Core& other = Core::at_index((own.index() + step) % boot_record->core_count);
        if (parent.affinity().contains(other.cpu()))
            return other;
    }
    return Core::current();
}

void inherit(Thread& child, Thread& parent, const clone_args& arguments)
{
    child.inherit(parent);
    child.registers().set_result(0);
    child.registers().end_call();
    if (arguments.stack != 0)
        child.registers().set_stack_pointer(UserAddr{arguments.stack + arguments.stack_size});
    if (arguments.flags & CLONE_SETTLS)
        child.context.set_thread_pointer(arguments.tls);
    if (arguments.flags & CLONE_CHILD_SETTID)
        child.tid_to_set = UserAddr{arguments.child_tid};
    if ((arguments.flags & (CLONE_VM | CLONE_VFORK)) != CLONE_VM)
        child.alternate_stack = parent.alternate_stack;
    if (!(arguments.flags & CLONE_VM))
        child.rseq.registration = parent.rseq.registration;
    if ((arguments.flags & CLONE_VM) && (parent.is_borrower() || !(arguments.flags & CLONE_THREAD))) {
        child.become_borrower();
        child.program().count_borrowers(+1);
    }
    if (is_on_card() && child.program().has_borrowers()) [[unlikely]] {
        child.expect_shared_locks();
        child.program().for_each_thread([](Thread& thread) { thread.expect_shared_locks(); });
    }
    if (arguments.flags & CLONE_CHILD_CLEARTID)
        child.set_tid_to_clear(UserAddr{arguments.child_tid});
    if (arguments.flags & CLONE_THREAD)
        child.utility.is_wanted =
            std::exchange(parent.utility.next_thread, {}).value_or(parent.utility.is_wanted);
    child.copy = arguments.flags & CLONE_VM ? parent.copy : 0;
}

// Once the driver has taken charge of the child, it alone dismisses it, also if the clone fails.
Result<long> spawn(Thread& self, Program& program, const clone_args& arguments, bool is_clone3, bool& taken)
{
    const bool forks = &program != &self.program();
    auto actions = arguments.flags & CLONE_SIGHAND
                       ? self.actions->share()
                       : TRY(self.actions->copy(arguments.flags & CLONE_CLEAR_SIGHAND));
    Thread& child = *TRY(Thread::create(program, std::move(actions), start_thread));
    const unsigned slot = child.slot();
    nagi_clone request{child.as_newborn(), {}, is_clone3, {}};
    if (forks)
        request.window = window::plan_for_child(program);
    static_assert(sizeof request.arguments == sizeof arguments);
    std::memcpy(request.arguments, &arguments, sizeof arguments);
    inherit(child, self, arguments);
    TRY(child.publish(self.allowed_cpus(), core_for_child(self), &self));

    const auto tid = self.clone(request, taken);
    slots::index_ids(slot);
    if (!taken && !forks) {
        slots::with_task(slot, [&](Task& task) {
            if (Thread& thread = Thread::of(task); &thread.program() == &program)
                thread.dismiss();
        });
    }
    return tid;
}

// The lock keeps the proxy's mappings as they were when the regions were copied.
Result<long> fork(Thread& self, const clone_args& arguments, bool is_clone3)
{
    Program& parent = self.program();
    const auto held = TRY(parent.layout.lock(self));
    if (window::seen_bytes(parent, all_addresses) > most_worth_copying)
        TRY(window::let_go(self, parent, all_addresses));
    Program& child = *TRY(Program::create(parent.job(), parent.pages.unlocked().bounds.end));
    child.parent_serial = parent.record().serial;
    child.plan = parent.plan;
    child.plan.future_locks = 0;
    child.plan.sparse_mappings = 0;
    child.plan.denies_new_code &= !parent.plan.child_may_have_new_code;
    child.plan.child_may_have_new_code = false;
    child.default_restorer = parent.default_restorer;
    child.large_vectors = parent.large_vectors;
    child.first_copy = {parent.copy_of(self).heap_start, parent.copy_of(self).heap_end};
    const auto copy = [&] {
        const auto from = parent.pages.lock();
        return from->copy_to(*child.pages.lock(), parent.has_one_holder());
    };
    // Linux copies the mirrored pages later than we copy ours, and the child must see one moment.
    parent.paused = !(arguments.flags & CLONE_VFORK);
    parent.for_each_thread([](Thread& thread) { thread.request_work(); });
    if (parent.paused)
        utility::recall_others(self);
    bool taken = false;
    const auto copied = copy();
    const auto tid = copied ? spawn(self, child, arguments, is_clone3, taken) : copied.error();
    parent.paused = false;
    if (!taken)
        abandon(child);
    return tid;
}

} // namespace

Result<long> clone(Thread& self, const clone_args& arguments, bool is_clone3)
{
    if (arch::thread_pointer_is_checked && (arguments.flags & CLONE_SETTLS) &&
        UserAddr{arguments.tls} >= arch::user_limit)
        return Errno::NotPermitted;
    if (frames::free_bytes(frames::nodes()) < frames::total_bytes() / 16)
        reclaim_untouched_pages();
    if (self.space().has_far_memory())
        TRY(pager::make_room(self));
    const auto unchanged =
        arguments.flags & CLONE_SIGHAND ? nullptr : TRY(self.actions->keep_unchanged(self));
    if (!(arguments.flags & CLONE_VM))
        return fork(self, arguments, is_clone3);
    if (!(arguments.flags & CLONE_VFORK))
        TRY(window::make_whole(self));
    bool taken = false;
    return spawn(self, self.program(), arguments, is_clone3, taken);
}

} // namespace nagi

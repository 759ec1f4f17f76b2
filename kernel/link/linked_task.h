#pragma once

#include <optional>

#include "base/own_calls.h"
#include "base/rights.h"
#include "base/signals.h"
#include "kernel/hal/program_memory.h"
#include "kernel/sched/task.h"

namespace nagi {

using Arguments = std::array<uint64_t, 6>;

// A task with a shadow in Linux, and the only code that touches their mailbox. It ends only when it is
// dismissed, since until then the driver may use the mailbox.
class LinkedTask : public Task {
public:
    // Gives Killed if the task is dismissed, and Restart if a signal came before the request had any effect.
    Result<long> ask(nagi_operation operation, const Arguments& arguments = {}, unsigned number = 0);

    // A system call of the LWK's own.
    Result<long> perform(OwnCall number, const Arguments& arguments = {})
    {
        return ask(NAGI_PERFORM, arguments, number);
    }

    // The requests that carry a record (requests.cpp). See enum nagi_operation. What a pointer leads to holds
    // until the next request, and a fault makes one too.
    Result<const nagi_mirror_pages*> borrow_pages(UserAddr address, uint64_t how, PhysAddr list);
    nagi_frames& batch_to_withdraw() { return mailbox_.payload.frames; } // The answer takes its place.
    Result<void> withdraw(Range shown);
    Result<std::optional<nagi_segment>> find_mapping(Range range);
    Result<void> await_page(const nagi_user_fault& fault);
    Result<std::array<uint8_t, NAGI_MAX_NODES>> fetch_weights();
    Result<std::optional<nagi_signal>> take_signal();
    Result<void> give_signal(nagi_operation operation, const nagi_signal& signal);
    Result<long> load_step(nagi_image& image);
    Result<long> clone(const nagi_clone& request, bool& child_is_taken);
    Result<long> find_peer(int pid, uint64_t& serial);
    Result<long> set_affinity_of(int tid, const nagi_cpu_mask& cpus);
    Result<nagi_cpu_mask> affinity_of(int tid);
    Result<nagi_utility_places> prepare_utility(bool is_first);
    void trace_call(const nagi_trace& outcome);
    Result<nagi_atomic_word> operate_in_linux(UserAddr word, const AtomicOperation& operation);
    void explain(nagi_obstacle obstacle, UserAddr address = {});

    // Lets Linux stop or freeze a task that cannot run a handler now. Returns whether it had to.
    bool lend_shadow_if_wanted();

    // Between the steps of a long call, with no spin lock held. Gives Killed if the task is dismissed.
    Result<void> between_steps() const;

    // The caller holds a lock that keeps the task from ending.
    void dismiss();

    // What Linux has said. The ids are zero until there is a shadow, but the parent may know one sooner.
    int pid() const { return mailbox_.pid; }
    int tid() const { return load_acquire(mailbox_.tid); }
    int tid_known_to_parent() const { return load_acquire(mailbox_.born_as); }
    bool is_dismissed() const { return load_acquire(mailbox_.dismissed) != 0; }
    bool needs_attention() const { return load_acquire(mailbox_.attention) != 0; }
    bool is_traced() const { return load_acquire(mailbox_.is_traced) != 0; }
    bool tracer_wishes(unsigned any) const { return (load_acquire(mailbox_.tracer_wishes) & any) != 0; }
    uint32_t restrictions() const { return mailbox_.restrictions; }
    const nagi_limits& limits() const { return mailbox_.limits; }
    const nagi_ids& ids() const { return mailbox_.ids; }
    nagi_priority priority() const final { return mailbox_.priority; }

    // On both kernels. Any task may ask.
    nagi_usage usage() const;
    uint64_t user_ns() const;
    uint64_t system_ns() const { return load_acquire(mailbox_.usage.system_ns); }

    // Signals that stay off Linux's books while they can (signals.cpp). See struct nagi_mailbox.
    SignalSet signal_mask() const { return load_acquire(mailbox_.signal_mask); }
    SignalSet signals_sent() const { return load_acquire(mailbox_.signals_sent); }
    SignalSet maybe_pending_in_linux() const { return load_acquire(mailbox_.maybe_pending); }
    bool has_signal_to_fetch() const { return needs_attention() || (signals_sent() & ~signal_mask()) != 0; }
    void set_signal_mask(SignalSet mask);
    bool try_send_signal(int number); // Returns false if Linux must. The caller keeps the task from ending.
    bool remove_sent_signal(int number); // Returns whether it was there.

    // What Linux is told.
    bool is_borrower() const { return mailbox_.is_borrower != 0; }
    void become_borrower() { mailbox_.is_borrower = 1; }
    unsigned slot() const { return mailbox_.slot; }
    nagi_newborn as_newborn() const { return {raw(physical(&mailbox_))}; }
    void count_fault(UserAddr address)
    {
        mailbox_.faults++;
        last_fault_ = address;
    }
    void count_sleep() { mailbox_.sleeps++; }
    void count_preemption() { mailbox_.preemptions++; }
    bool set_clock(bool running, uint64_t now) final;

    // If the shadow dies, Linux releases these locks and clears this word.
    UserAddr robust_list() const { return UserAddr{mailbox_.robust_list}; }
    void set_robust_list(UserAddr head)
    {
        mailbox_.robust_list = raw(head);
        if (has_reflection() && may_share_locks_)
            reflection().robust_list = raw(head);
    }
    UserAddr word_that_linux_clears() const { return UserAddr{mailbox_.tid_to_clear}; }
    void have_linux_clear(UserAddr word) { mailbox_.tid_to_clear = raw(word); }

    // Linux does so with locked instructions. So on a card it gets the list only once another process may be
    // waiting for one of those locks.
    void expect_shared_locks() { may_share_locks_ = true; }

    // For its perf events (meter.cpp). The running task calls the last two only if it is metered.
    bool is_metered() const { return mailbox_.is_metered != 0; }
    void note_interruption();  // Of the program.
    void give_sample_if_due(); // Otherwise it sets the core's alarm.

    // While this is set, Linux wakes the task when the date is changed.
    bool waits_for_date() const { return mailbox_.waits_for_date != 0; }
    void set_waiting_for_date(bool waits);

    Link<LinkedTask> mutex_link; // Other cores must reach it, so it cannot lie on the stack.

protected:
    // The handle and the record are its address space's.
    LinkedTask(const Job& job, unsigned slot, uint64_t handle, const nagi_space_record& record);
    ~LinkedTask() = default;

    void inherit(const LinkedTask& parent);
    void show_policy(PhysAddr policy) { mailbox_.policy_at = raw(policy); }

    // From now on Linux and other cores can find it, and wake it.
    void publish(const CpuSet& allowed, Core& first_core);

    // A new task has one request out, which is answered when it has a shadow.
    Result<long> await_answer();

    void take_core(Core& core) override;

private:
    Result<long> take_answer();
    void run_meter(bool running);
    bool is_sample_due(uint64_t run_cycles) const;

    // On a card (reflection.cpp). See struct nagi_mailbox_crossing.
    bool has_reflection() const { return mailbox_.crossing.reflection != 0; }
    nagi_mailbox& reflection() const { return *direct<nagi_mailbox>(PhysAddr{mailbox_.crossing.reflection}); }
    void reflect_request();
    void reflect_sleep();
    void reflect_answer_taken();

    nagi_mailbox mailbox_{};
    uint32_t failed_polls_ = 0;
    bool was_interrupted_ = false;
    bool has_rung_ = true; // For the request that is out.
    std::atomic<bool> may_share_locks_ = false;
    UserAddr last_fault_{};
};

} // namespace nagi

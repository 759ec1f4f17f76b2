#pragma once

#include "base/id_set.h"
#include "kernel/mm/pages.h"
#include "kernel/process/job.h"
#include "kernel/process/peer_cache.h"
#include "kernel/sched/futex_table.h"
#include "kernel/sched/mutex.h"

namespace nagi {

// The twin of one Linux address space. The driver decides when it ends: kill(), then reap().
class AddressSpace {
public:
    static Result<AddressSpace*> create(const Job& job, UserAddr window_end);
    static AddressSpace& with_handle(uint64_t handle) { return *reinterpret_cast<AddressSpace*>(handle); }
    uint64_t handle() const { return reinterpret_cast<uint64_t>(this); }

    void kill();

    // Frees the batch, and refills it with frames that Linux must let go of. Gives Again until it is gone.
    Result<void> reap(nagi_frames& batch);

    // It is not reaped while it is held.
    void hold() { holders_++; }
    void release() { holders_--; }
    struct Release {
        void operator()(AddressSpace* space) const { space->release(); }
    };
    using Held = std::unique_ptr<AddressSpace, Release>;
    static Held with_serial(uint64_t serial);

    // Visits each living space, under the registry's lock.
    template <class Visit> static void for_each(Visit visit)
    {
        const auto all = registry().lock();
        for (Registration& entry : all->living)
            visit(*entry.space);
    }

    // With those that have been killed and not yet reaped, which must not be held.
    template <class Visit> static void for_each_even_dying(Visit visit)
    {
        const auto all = registry().lock();
        for (const auto* list : {&all->living, &all->dying}) {
            for (Registration& entry : *list)
                visit(*entry.space);
        }
    }

    // Returns false if the space is dying. The thread is listed either way.
    bool add_thread(Thread& thread, const Thread* parent);
    void remove_thread(Thread& thread) { threads_.lock()->list.remove(thread); }
    bool has_one_holder() const { return holders_ == 1; }
    template <class Visit> void for_each_thread(Visit visit)
    {
        const auto threads = threads_.lock();
        for (Thread& thread : threads->list)
            visit(thread);
    }

    // Beside the errors of Pages::resolve(), Io stands for a bus error, and there is KeyDenied.
    Result<void> handle_fault(Thread& self, UserAddr address, Access access);

    // The same, but it gives NoMemory at once, and knows nothing of paging.
    Result<void> resolve(Thread& self, UserAddr address, Access access);

    std::optional<unsigned> key_at(UserAddr address);

    // Frees what it never touched. If it may interrupt its cores, also what it has only read. Gives the
    // bytes.
    size_t shed(bool may_interrupt);

    const Job& job() const { return job_; }
    bool is_traced() const { return (job_.flags & NAGI_JOB_TRACE) != 0; }
    bool has_far_memory() const { return (job_.flags & NAGI_JOB_FAR_MEMORY) != 0; }
    bool is_watched() const { return record_.is_watched != 0; }
    const nagi_space_record& record() const { return record_; }
    Tlb& tlb() { return *tlb_; }
    Policy policy_of_running_thread() const;

    Locked<Pages, SharedSpinLock> pages;
    FutexTable<Thread> futexes;
    Locked<PeerCache> peers;

    // While several processes share it, any of them can leave while it lives on, so no pid stands for it.
    void count_guests(int change)
    {
        guests_ += change;
        PeerCache::forget_everywhere();
    }
    bool has_guests() const { return guests_ != 0; }

    uint64_t parent_serial = 0; // If it was forked.
    std::atomic<uint32_t> barrier_registrations = 0;
    std::atomic<bool> linux_has_futex2 = false;
    IdSet<NAGI_MAX_CPUS> concurrency_ids;

    // While it is set, a thread passes the layout lock before it runs its program.
    std::atomic<bool> paused = false;

    // Orders changes of layout, and guards `plan`. A fault never takes it.
    Mutex layout;
    struct Copy {
        UserAddr heap_start{};
        UserAddr heap_end{};
        int pid = 0; // Only if there are several.
    };
    struct Plan {
        UserAddr mapping_top{};
        Copy first_copy;
        uint32_t future_locks = 0;  // Region flags, from mlockall.
        bool large_vectors = false; // The program may use registers that make signal frames much larger.
        bool reading_implies_code = false;                             // READ_IMPLIES_EXEC
        bool denies_new_code = false, child_may_have_new_code = false; // PR_SET_MDWE
        uint8_t key_for_code = 0;                                      // That can only be executed.
        uint16_t keys = 1;                                             // A bit for each that the program has.
    } plan;

    // With PVAS, the space holds several copies of the program. The layout lock guards these too.
    std::atomic<bool> has_copies = false;
    FrameArray<Copy, NAGI_MAX_COPIES> other_copies;
    Copy& copy_of(const Thread& thread)
    {
        return thread.copy == 0 ? plan.first_copy : other_copies[thread.copy];
    }

    explicit AddressSpace(const Job& job) : job_(job) {}

private:
    struct Registration {
        AddressSpace* space;
        Link<Registration> link{};
    };
    struct Registry {
        List<Registration, &Registration::link> living, dying;
    };
    static Locked<Registry>& registry();
    void leave_registry();
    Result<void> handle_rare_fault(Thread& self, UserAddr address, Access access);
    Result<void> resolve_with_care(Thread& self, UserAddr address, Access access);

    struct Threads {
        List<Thread, &Thread::space_link> list;
        bool dying = false;
    };

    Job job_;
    nagi_space_record record_{};
    Tlb* tlb_ = nullptr; // It lies in `pages`, and needs no lock.
    Registration registration_{this};
    Locked<Threads> threads_;
    std::atomic<unsigned> holders_ = 0, guests_ = 0;
};

// Takes back what was backed ahead of use, from every process. Returns whether there was any.
bool reclaim_untouched_pages();

} // namespace nagi

#pragma once

#include "kernel/link/mutex.h"
#include "kernel/mm/memory_task.h"
#include "kernel/mm/pages.h"

namespace nagi {

// The LWK's side of one Linux address space. Program adds what its threads share beside memory.
class AddressSpace {
public:
    static AddressSpace& with_handle(uint64_t handle) { return *reinterpret_cast<AddressSpace*>(handle); }
    uint64_t handle() const { return reinterpret_cast<uint64_t>(this); }

    // It is not reaped while it is held.
    void hold() { holders_++; }
    void release() { holders_--; }
    bool has_one_holder() const { return holders_ == 1; }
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

    // Beside the errors of Pages::resolve(), Io stands for a bus error, and there are KeyDenied and Across.
    Result<void> handle_fault(MemoryTask& self, UserAddr address, Access access);

    // The same, but it gives NoMemory at once, and makes no room.
    Result<void> resolve(MemoryTask& self, UserAddr address, Access access);

    // For a new region. The flags are of enum nagi_region_flag.
    Attributes attributes(Rights rights, uint32_t flags) const
    {
        return {&Backing::of(flags, job_), rights, flags};
    }

    std::optional<unsigned> key_at(UserAddr address) { return target_of(*pages.share(), address, {}).key; }

    // Frees what it never touched. If it may interrupt its cores, also what it has only read. Gives the
    // bytes.
    size_t shed(bool may_interrupt);

    const Job& job() const { return job_; }
    bool has_far_memory() const { return (job_.flags & NAGI_JOB_FAR_MEMORY) != 0; }
    bool is_watched() const { return record_.is_watched != 0; }
    const nagi_space_record& record() const { return record_; }
    Tlb& tlb() { return *tlb_; }
    Policy policy_of_running_thread() const;

    Locked<Pages, PagesLock> pages;
    uint64_t parent_serial = 0;                      // If it was forked.
    std::atomic<bool> backs_ahead_for_linux = false; // Some of its program runs there.

    // Orders changes of layout, and guards `plan`. A fault never takes it.
    Mutex layout;
    struct Plan {
        UserAddr mapping_top{};
        uint32_t future_locks = 0;                                     // Region flags, from mlockall.
        bool reading_implies_code = false;                             // READ_IMPLIES_EXEC
        bool denies_new_code = false, child_may_have_new_code = false; // PR_SET_MDWE
        uint8_t key_for_code = 0;                                      // That can only be executed.
        uint8_t sparse_mappings = 0;                                   // Each took a trip, for the window.
        uint16_t keys = 1;                                             // A bit for each that the program has.
    } plan;

protected:
    explicit AddressSpace(const Job& job);
    ~AddressSpace() = default;

    void count_records(size_t bytes)
    {
        store_release(record_.records, record_.records + bytes);
    } // One at a time.

    // Its life, in order. To drain is to free the batch, and to refill it with frames that Linux must let go
    // of. That gives Again until nothing is left, and then the space may be destroyed.
    Result<void> open(UserAddr window_end);
    void mark_dying();
    Result<void> drain(nagi_frames& batch);

private:
    struct Registration {
        AddressSpace* space;
        uint64_t serial = 0;
        Link<Registration> link{}, serial_link{};
    };
    struct Registry {
        List<Registration, &Registration::link> living, dying;
    };
    static Locked<Registry>& registry();

    // The living, by serial. No other lock is taken under a list's.
    struct alignas(64) SerialList : Locked<List<Registration, &Registration::serial_link>> {};
    static SerialList& list_around(uint64_t serial);

    Result<void> set_up(Pages& own, UserAddr window_end);
    void leave_registry();
    bool back_by_lease(const MemoryTask& self, UserAddr address, Access access);

    // Where no region is, a stack may grow, or above the window the proxy may have memory.
    struct Target {
        const Backing* backing;
        std::optional<unsigned> key;
        bool is_allowed;
    };
    Target target_of(const Pages& locked, UserAddr address, Access access) const;
    static Result<void> fault_on(const Target& target, MemoryTask& self, UserAddr address, Access access);
    Result<void> handle_rare_fault(MemoryTask& self, UserAddr address, Access access);
    Result<void> resolve_with_care(MemoryTask& self, UserAddr address, Access access);

    Job job_;
    nagi_space_record record_{};
    Books books_;
    Tlb* tlb_ = nullptr; // It lies in `pages`, and needs no lock.
    Registration registration_{this};
    alignas(64) std::atomic<unsigned> holders_ = 0;
};

// Takes back what was backed ahead of use, from every process. Returns whether there was any.
bool reclaim_untouched_pages();

} // namespace nagi

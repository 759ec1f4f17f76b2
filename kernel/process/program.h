#pragma once

#include "base/id_set.h"
#include "kernel/mm/address_space.h"
#include "kernel/process/futex_room.h"
#include "kernel/process/peer_cache.h"
#include "kernel/process/thread.h"

namespace nagi {

// An address space with all that its threads share. They are one process, unless another borrows the space as
// after vfork. The driver decides when it ends: kill(), then reap().
class Program final : public AddressSpace {
public:
    static Result<Program*> create(const Job& job, UserAddr window_end);
    static Program& of(AddressSpace& space) { return static_cast<Program&>(space); }

    void kill();

    // Frees the batch, and refills it with frames that Linux must let go of. Gives Again until it is gone.
    Result<void> reap(nagi_frames& batch);

    // Returns false if the program is dying. The thread is listed either way.
    bool add_thread(Thread& thread, const Thread* parent);
    void remove_thread(Thread& thread);
    template <class Visit> void for_each_thread(Visit visit)
    {
        const auto threads = threads_.lock();
        for (Thread& thread : threads->list)
            visit(thread);
    }

    // While several processes share it, any of them can leave while it lives on, so no pid stands for it.
    void count_borrowers(int change)
    {
        borrowers_ += change;
        PeerCache::forget_everywhere();
    }
    bool has_borrowers() const { return borrowers_ != 0; }

    bool is_traced() const { return (job().flags & NAGI_JOB_TRACE) != 0; }

    FutexTable<Thread> futexes;
    Locked<PeerCache> peers;
    std::atomic<uint32_t> barrier_registrations = 0;
    std::atomic<bool> linux_has_futex2 = false;
    IdSet<NAGI_MAX_CPUS> concurrency_ids;
    std::atomic<uint64_t> user_ns_told = 0;

    // While it is set, a thread passes the layout lock before it runs its program.
    std::atomic<bool> paused = false;

    // Once it has had a utility thread: see base/futex_tally.h and utility.h.
    bool has_utility_threads() const { return raw(futex_tallies.load()) != 0; }
    std::atomic<UserAddr> futex_tallies{};
    std::atomic<unsigned> first_concurrency_id = 0;
    std::atomic<unsigned> keepers = 0; // See utility::KeptHere.

    uint64_t default_restorer = 0; // See struct nagi_image.

    // The layout lock guards the rest.
    bool large_vectors = false; // It may use registers that make signal frames much larger.

    // With PVAS, the space holds several copies of the program.
    struct Copy {
        UserAddr heap_start{};
        UserAddr heap_end{};
        int pid = 0; // Only if there are several.
    };
    std::atomic<bool> has_copies = false;
    Copy first_copy;
    FrameArray<Copy, NAGI_MAX_COPIES> other_copies;
    Copy& copy_of(const Thread& thread) { return thread.copy == 0 ? first_copy : other_copies[thread.copy]; }

    explicit Program(const Job& job) : AddressSpace(job) {}

private:
    struct Threads {
        List<Thread, &Thread::program_link> list;
        size_t count = 0;
        bool dying = false;
        FutexRoom futex_room;
    };

    Locked<Threads> threads_;
    std::atomic<unsigned> borrowers_ = 0;
};

} // namespace nagi

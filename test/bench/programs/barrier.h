#pragma once

#include <sys/mman.h>

#include <atomic>
#include <new>

#include "test/bench/programs/window.h"

namespace bench {

// It spins, so that no worker is still in the kernel when another's window opens.
class Barrier {
public:
    static Barrier& shared_by(unsigned workers)
    {
        void* page =
            mmap(nullptr, sizeof(Barrier), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        require(page != MAP_FAILED, "mmap");
        return *new (page) Barrier(workers);
    }

    void wait()
    {
        if (workers_ == 1) // On a card, to arrive takes a trip.
            return;
        const uint64_t goal = arrive();
        spin_until([&] { return arrivals_ >= goal; });
    }

    // The wait does not count, even in a window. The caller is left resting.
    void rest()
    {
        mark<Mark::Rest>();
        const uint64_t goal = arrive();
        do
            rest_for_a_turn();
        while (arrivals_ < goal);
    }

private:
    explicit Barrier(unsigned workers) : workers_(workers) {}
    uint64_t arrive() { return (arrivals_++ / workers_ + 1) * workers_; }

    const unsigned workers_;
    std::atomic<uint64_t> arrivals_ = 0;
};

} // namespace bench

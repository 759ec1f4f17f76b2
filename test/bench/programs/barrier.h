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
        const uint64_t goal = (arrivals_++ / workers_ + 1) * workers_;
        spin_until([&] { return arrivals_ >= goal; });
    }

private:
    explicit Barrier(unsigned workers) : workers_(workers) {}

    const unsigned workers_;
    std::atomic<uint64_t> arrivals_ = 0;
};

} // namespace bench

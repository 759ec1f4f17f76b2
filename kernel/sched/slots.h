// Each thread has a slot: the number by which Linux names it, and which picks its stacks' addresses.
#pragma once

#include <span>

#include "base/result.h"
#include "kernel/lib/locked.h"
#include "kernel/process/job.h"

namespace nagi {
class Thread;
}

namespace nagi::slots {

void set_up();
size_t count();

// A job's share of the slots is its share of the cores.
Result<unsigned> take(const Job& job);
void give(unsigned slot, const Job& job);
void fill(unsigned slot, Thread* thread);

// Those that have ever been taken.
std::span<Locked<Thread*>> in_use();

// The thread cannot end while the visitor runs.
template <class Visit> void with_thread(unsigned slot, Visit visit)
{
    if (const auto all = in_use(); slot < all.size()) {
        if (const auto thread = all[slot].lock(); *thread)
            visit(**thread);
    }
}

} // namespace nagi::slots

// Each thread has a slot: the number by which Linux names it, and which picks its stacks' addresses.
#pragma once

#include <span>

#include "base/result.h"
#include "kernel/cpu/locked.h"
#include "kernel/sched/job.h"

namespace nagi {
class LinkedTask;
}

namespace nagi::slots {

void set_up();
size_t count();

// A job's share of the slots is its share of the cores.
Result<unsigned> take(const Job& job);
void give(unsigned slot, const Job& job);
void fill(unsigned slot, LinkedTask* task);

// Those that have ever been taken.
std::span<Locked<LinkedTask*>> in_use();

// The task cannot end while the visitor runs.
template <class Visit> void with_task(unsigned slot, Visit visit)
{
    if (const auto all = in_use(); slot < all.size()) {
        if (const auto task = all[slot].lock(); *task)
            visit(**task);
    }
}

} // namespace nagi::slots

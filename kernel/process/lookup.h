#pragma once

#include "kernel/link/slots.h"
#include "kernel/process/program.h"

namespace nagi {

// Visits the thread with that id (0 is the caller), if it is in the caller's job. Returns whether it is.
template <class Visit> bool with_thread_of_job(Thread& self, int tid, Visit visit)
{
    if (tid == 0 || tid == self.tid()) {
        visit(self);
        return true;
    }
    return slots::find_by_id(tid, [&](Task& task) {
        Thread& thread = Thread::of(task);

        // A thread of another process may count in another namespace.
        const int born_as = thread.tid_known_to_parent();
        const bool knows_better = born_as == 0 || (&thread.space() == &self.space() && thread.tid() != 0);
        const bool found = (knows_better ? thread.tid() : born_as) == tid && !thread.is_dismissed() &&
                           thread.job().index == self.job().index;
        if (found)
            visit(thread);
        return found;
    });
}

} // namespace nagi

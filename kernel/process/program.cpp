#include "kernel/process/program.h"

namespace nagi {

Result<Program*> Program::create(const Job& job, UserAddr window_end)
{
    Program& program = *TRY(create_in_frame<Program>(job));
    if (const auto opened = program.open(window_end); !opened) {
        destroy_in_frame(program);
        return opened.error();
    }
    return &program;
}

bool Program::add_thread(Thread& thread, const Thread* parent)
{
    const auto threads = threads_.lock();
    if (parent) // Under the lock, so that it misses no filter that is meant for all threads.
        thread.checks.inherit(parent->checks);
    threads->list.push_back(thread);
    count_records(threads->futex_room.fit(futexes, ++threads->count));
    return !threads->dying;
}

void Program::remove_thread(Thread& thread)
{
    const auto threads = threads_.lock();
    threads->list.remove(thread);
    threads->count--;
}

void Program::kill()
{
    mark_dying();
    const auto threads = threads_.lock();
    threads->dying = true;
    for (Thread& thread : threads->list)
        thread.dismiss();
}

Result<void> Program::reap(nagi_frames& batch)
{
    TRY(drain(batch));
    destroy_in_frame(*this);
    return {};
}

} // namespace nagi

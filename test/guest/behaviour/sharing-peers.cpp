// An id that process_vm_writev is given means whichever address space it names at that moment.
#include "test/guest/behaviour/support.h"

#include <sys/uio.h>

namespace {

void* const cell_address = reinterpret_cast<void*>(0x2'0000'0000);

volatile long& map_cell() { return *reinterpret_cast<long*>(map_at(cell_address, page)); }

long put(pid_t target, long value)
{
    const iovec from{&value, sizeof value}, to{cell_address, sizeof value};
    return process_vm_writev(target, &from, 1, &to, 1, 0);
}

pid_t share_memory_with(int (*body)(void*), void* argument)
{
    return OK(clone(body, map(MiB) + MiB, CLONE_VM | SIGCHLD, argument));
}

} // namespace

ROLE(report_cell)
{
    char byte = 0;
    volatile long& cell = map_cell();
    cell = 0;
    OK(write(100, &byte, 1));
    OK(read(101, &byte, 1));
    _exit(static_cast<int>(cell));
}

CASE(a_write_follows_a_child_through_its_exec)
{
    volatile long& cell = map_cell();
    const Pipe down, up;
    OK(dup2(up.writer, 100));
    OK(dup2(down.reader, 101));
    const auto wait_and_exec = [](void* orders) -> int {
        static_cast<const Pipe*>(orders)->receive();
        exec_role("report_cell");
    };
    const pid_t child = share_memory_with(wait_and_exec, const_cast<Pipe*>(&down));
    OK(put(child, 1));
    down.send();
    up.receive();
    OK(put(child, 42));
    down.send();
    EXITS(child, 42);
    EQ(cell, 1);
}

CASE(the_id_of_a_sharer_or_a_thread_that_has_gone_names_nothing)
{
    volatile long& cell = map_cell();
    const pid_t child = share_memory_with([](void*) { return pause(); }, nullptr);
    OK(put(child, 1));
    OK(kill(child, SIGKILL));
    DIES(child, SIGKILL);
    FAILS(put(child, 2), ESRCH);

    std::atomic<pid_t> tid = 0;
    const pthread_t thread = start([&] {
        tid = gettid();
        AWAIT(cell == 3);
    });
    AWAIT(tid);
    OK(put(tid, 3));
    join(thread);
    AWAIT(tgkill(getpid(), tid, 0) != 0);
    FAILS(put(tid, 4), ESRCH);
    EQ(cell, 3);
}

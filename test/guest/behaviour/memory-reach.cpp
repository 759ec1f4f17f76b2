// System calls reach all of a process's memory, however young the process and wherever the memory lies.
#include "test/guest/behaviour/support.h"

namespace {

constexpr int many = 40;

void check_call_writes(char* memory)
{
    const Pipe pipe;
    pipe.send(7);
    EQ(read(pipe.reader, memory, 1), 1);
    EQ(*memory, 7);
    OK(close(pipe.reader));
    OK(close(pipe.writer));
}

// Far from all else, and from one another.
char* place(int index) { return reinterpret_cast<char*>(KiB * GiB + index * GiB); }

} // namespace

CASE(calls_reach_each_new_mapping)
{
    for (int index = 0; index < many; index++)
        check_call_writes(map_at(place(index), page));
}

CASE(calls_reach_all_that_a_child_inherits)
{
    for (int count = 1; count <= 12; count++) {
        map_at(place(count - 1), page, count % 2 ? read_write : PROT_NONE);
        const pid_t child = spawn([&] {
            for (int index = 0; index < count; index++) {
                OK(mprotect(place(index), page, read_write));
                check_call_writes(place(index));
            }
            check_call_writes(map_at(place(count), page));
        });
        EXITS(child, 0);
    }
}

CASE(calls_reach_moved_memory_and_a_growing_heap)
{
    EXITS(spawn([] {
              EQ(mremap(map(page), page, 2 * page, MREMAP_MAYMOVE | MREMAP_FIXED, place(0)), place(0));
              check_call_writes(place(0) + page);
          }),
          0);
    for (int step = 0; step < many; step++)
        check_call_writes(static_cast<char*>(OK(sbrk(4 * MiB))) + 4 * MiB - 1);
}

CASE(calls_grow_any_stack)
{
    check_call_writes(static_cast<char*>(__builtin_frame_address(0)) - 4 * MiB);
    char* const top = map_at(place(0), page, read_write, anonymous | MAP_GROWSDOWN);
    EXITS(spawn([&] { check_call_writes(top - 2 * MiB); }), 0);
    check_call_writes(top - MiB);
}

// Linux has left room for the limit that held at the exec, and more only by chance.
ROLE(raises_its_stack_limit)
{
    char* const deep = static_cast<char*>(__builtin_frame_address(0)) - 200 * MiB;
    set_limit(RLIMIT_STACK, RLIM_INFINITY);
    const Pipe pipe;
    pipe.send(7);
    if (read(pipe.reader, deep, 1) == 1)
        EQ(*deep, 7);
    else
        EQ(write_fault(deep), SIGSEGV);
}

CASE(calls_reach_as_far_as_the_program_under_a_raised_limit)
{
    EXITS(spawn([] { exec_role("raises_its_stack_limit"); }), 0);
}

CASE(a_refused_mapping_leaves_what_lay_in_part_of_its_range)
{
    fill(map_at(place(0), page), page, 5);
    FAILS(mmap(place(0), 2 * page, PROT_READ, MAP_PRIVATE | MAP_FIXED, 999, 0), EBADF);
    HOLDS(place(0), page, 5);
    check_call_writes(place(0));
}

CASE(a_file_may_take_most_of_the_limit_on_addresses)
{
    const int file = make_file("data", page, 3);
    for (const size_t limit : {160 * MiB, 256 * MiB, GiB}) {
        const pid_t child = spawn([&] {
            set_limit(RLIMIT_AS, limit);
            HOLDS(map(limit - 64 * MiB, PROT_READ, MAP_PRIVATE, file), page, 3);
            in_threads(2, [](int) {});
        });
        EXITS(child, 0);
    }
}

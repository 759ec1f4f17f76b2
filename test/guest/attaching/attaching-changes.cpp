// An attachment follows whatever its owner does.
#include "test/guest/attaching/owner.h"

CASE(an_attachment_follows_the_owners_layout)
{
    const Owner owner;
    char *memory = owner.map_filled(6 * MiB, 1), *seen = owner.attach(memory, 6 * MiB);
    HOLDS(seen, 6 * MiB, 1);
    owner.run([=] {
        OK(munmap(memory + page, page));
        OK(madvise(memory + 3 * page, page, MADV_DONTNEED));
        fill(map_at(memory + 5 * page, page, read_write, MAP_SHARED | MAP_ANONYMOUS), page, 2);
        OK(mremap(memory + 4 * MiB, 2 * MiB, 2 * MiB, MREMAP_MAYMOVE | MREMAP_FIXED, memory + 2 * MiB));
    });
    HOLDS(seen, page, 1);
    NO_READ(seen + page);
    HOLDS(seen + 2 * page, page, 1 + 2 * page);
    IS_ZERO(seen + 3 * page, page);
    HOLDS(seen + 5 * page, page, 2);
    HOLDS(seen + 2 * MiB, 2 * MiB, 1 + 4 * MiB);
    NO_WRITE(seen + 5 * MiB);
}

CASE(an_attacher_has_no_more_rights_than_the_owner)
{
    const Owner owner;
    char *memory = owner.map_filled(large_page, 1), *seen = owner.attach(memory, large_page);
    const auto protect = [&](size_t size, int rights) {
        owner.run([=] { OK(mprotect(memory, size, rights)); });
    };
    for (const size_t size : {large_page, page}) {
        EQ(write_fault(seen), 0);
        protect(size, PROT_READ);
        HOLDS(seen, large_page, 1);
        NO_WRITE(seen);
        OK(mprotect(seen, large_page, PROT_READ));
        OK(mprotect(seen, large_page, read_write));
        NO_WRITE(seen);
        protect(size, PROT_NONE);
        NO_READ(seen);
        protect(size, read_write);
    }
    EQ(write_fault(seen), 0);
    FAILS(mprotect(seen, large_page, PROT_READ | PROT_EXEC), EACCES);
    NO_WRITE(owner.attach(owner.run([] { return reinterpret_cast<char*>(fill); }), 1));
}

CASE(a_fork_of_the_owner_keeps_the_child_apart)
{
    for (const size_t size : {4 * page, 4 * MiB}) {
        const Owner owner;
        char *memory = owner.map_filled(size, 1), *seen = owner.attach(memory, size);
        fill(seen, size, 2);
        const Pipe* go = owner.run([] { return new (malloc(sizeof(Pipe))) Pipe; });
        const pid_t child = owner.run([=] {
            return spawn([=] {
                go->receive();
                HOLDS(memory, size, 2);
                fill(memory, size, 5);
            });
        });
        HOLDS(seen, size, 2);
        fill(seen, size / 2, 3);
        owner.run([=] {
            HOLDS(memory, size / 2, 3);
            fill(memory + size / 2, size / 2, 3 + size / 2);
            go->send();
            EXITS(child, 0);
        });
        HOLDS(seen, size, 3);
    }
}

CASE(a_write_keeps_memory_that_the_owner_had_given_up)
{
    const Owner owner;
    char *memory = owner.map_filled(4 * page, 1), *seen = owner.attach(memory, 4 * page);
    fill(seen, 4 * page, 2);
    owner.run([=] { OK(madvise(memory, 4 * page, MADV_FREE)); });
    EQ(read_fault(seen), 0);
    fill(seen, 4 * page, 3);
    owner.run([=] {
        OK(madvise(memory, 4 * page, MADV_PAGEOUT));
        HOLDS(memory, 4 * page, 3);
    });
}

CASE(compaction_loses_no_write)
{
    const Owner owner;
    char* memory = owner.run([] { return map(MiB, read_write, MAP_SHARED | MAP_ANONYMOUS); });
    char* seen = owner.attach(memory, MiB);
    fill(seen, MiB, 1);
    write_file("/proc/sys/vm/compact_memory", "1");
    fill(seen, MiB, 2);
    owner.run([=] { HOLDS(memory, MiB, 2); });
}

CASE(removing_a_segment_empties_only_its_attachments)
{
    const Owner owner;
    char *memory = owner.map_filled(page, 1), *seen = owner.attach(memory, page);
    char* other = attach(OK(get(owner.run([] { return offer_all(); }))), memory, page);
    HOLDS(seen, page, 1);
    HOLDS(other, page, 1);
    owner.run([segment = owner.segment] { OK(xpmem_remove(segment)); });
    NO_READ(seen);
    HOLDS(other, page, 1);
    FAILS(get(owner.segment), ENOENT);
    FAILS(try_to_attach(owner.permit, memory, page), ENOENT);
    OK(xpmem_detach(seen));
    OK(xpmem_release(owner.permit));
}

CASE(the_owners_death_empties_its_attachments)
{
    const Owner owner;
    char *memory = owner.map_filled(4 * MiB, 1), *seen = owner.attach(memory, 4 * MiB);
    HOLDS(seen, page, 1);
    owner.kill();
    NO_READ(seen);
    NO_WRITE(seen + 3 * MiB);
    FAILS(get(owner.segment), ENOENT);
    FAILS(try_to_attach(owner.permit, memory, page), ENOENT);
    OK(xpmem_release(owner.permit));
}

CASE(an_owner_may_lose_its_first_thread)
{
    const Owner owner;
    char* memory = owner.map_filled(page, 1);
    owner.start_running([] {
        leave_running([] { idle(); });
        syscall(SYS_exit, 0);
    });
    AWAIT(after(read_file(text("/proc/%d/status", owner.pid)), "State:")[0] == 'Z');
    HOLDS(attach(OK(get(owner.segment)), memory, page), page, 1);
    owner.kill();
}

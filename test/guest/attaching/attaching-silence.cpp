// What attaching costs the cores of the LWK.
#include "test/guest/attaching/owner.h"

#include "test/guest/probes/counters.h"

namespace {

long entries()
{
    const nagi_core_counters counters = core_counters();
    return counters.faults + counters.interrupts;
}

long faults_to_touch(char* memory, size_t size)
{
    touch(map(page), page); // The code must be there already.
    const long before = core_counters().faults;
    touch(memory, size);
    return core_counters().faults - before;
}

} // namespace

// On the LWK.
ROLE(count_attachers_entries)
{
    const Owner owner;
    for (const int advice : {MADV_HUGEPAGE, MADV_NOHUGEPAGE}) {
        char* memory = owner.run([=] {
            char* fresh = map_at(map_aligned(8 * MiB), 8 * MiB, read_write, anonymous | MAP_NORESERVE);
            OK(madvise(fresh, 8 * MiB, advice));
            touch(fresh, 8 * MiB);
            return fresh;
        });
        char* seen = owner.attach(memory, 8 * MiB);
        EQ(faults_to_touch(seen, 8 * MiB), 4);
        const auto entries_while_owner_works = [&] {
            owner.start_running([=] {
                for (int i = 0; i < 20; i++)
                    touch(map(16 * page), 16 * page);
                touch(memory, 8 * MiB);
            });
            for (const long end = now() + 20 * millisecond; now() < end;)
                ; // Linux's answer to that write may still be on its way.
            const long before = entries();
            for (const long end = now() + 20 * millisecond; now() < end;)
                touch(seen, 8 * MiB);
            const long taken = entries() - before;
            owner.result();
            return taken;
        };
        entries_while_owner_works();
        EQ(entries_while_owner_works(), 0);
    }
}

// With both on the LWK.
ROLE(count_owners_interrupts)
{
    const Owner owner;
    char* memory = owner.run([] {
        char* fresh = map_at(map_aligned(8 * MiB), 8 * MiB, read_write, anonymous | MAP_NORESERVE);
        touch(fresh, 4 * MiB);
        word_at(fresh) = 0;
        return fresh;
    });
    char* seen = owner.attach(memory, 9 * MiB);
    owner.start_running([=] {
        for (const long end = now() + 20 * millisecond; now() < end;)
            ;
        const long before = core_counters().interrupts;
        for (word_at(memory) = 1; word_at(memory) != 2;)
            __builtin_ia32_pause();
        return core_counters().interrupts - before;
    });
    AWAIT(word_at(seen) == 1);
    touch(seen + page, 8 * MiB - page);
    NO_READ(seen + 8 * MiB);
    word_at(seen) = 2;
    EQ(owner.result(), 0);
}

// What attaching costs the cores of the LWK.
#include "arch/this/relax.h"
#include "test/guest/attaching/owner.h"

#include "test/guest/probes/counters.h"

namespace {

constexpr size_t size = 8 * MiB;

struct Kind {
    int flags, advice;
};
constexpr Kind large_pages{MAP_NORESERVE, MADV_HUGEPAGE}, small_pages{MAP_NORESERVE, MADV_NOHUGEPAGE},
    huge_pages{MAP_HUGETLB | of_2_mib, MADV_NORMAL};

char* map_and_touch(const Owner& owner, Kind kind, size_t touched)
{
    return owner.run([=] {
        char* memory = map_at(map_aligned(size), size, read_write, anonymous | kind.flags);
        OK(madvise(memory, size, kind.advice));
        touch(memory, touched);
        return memory;
    });
}

// The two take turns with no system call.
enum Turn : uint64_t { Nobodys, Owners, Attachers };
volatile uint64_t& turn_in(char* memory) { return word_at(memory + sizeof(uint64_t)); }

void await_turn(char* memory, Turn turn)
{
    while (turn_in(memory) != turn)
        nagi::arch::relax();
}

// Linux's answer to the last system call may still be on its way, so a count gets several tries.
template <class Count> void check_comes_to_zero(Count count)
{
    long least = count();
    for (int tries = 1; tries < 8 && least != 0; tries++)
        least = count();
    EQ(least, 0);
}

long entries()
{
    const nagi_core_counters counters = core_counters();
    return counters.faults + counters.interrupts;
}

long faults_to_touch(char* memory)
{
    touch(map(page), page); // The code must be there already.
    const long before = core_counters().faults;
    touch(memory, size);
    return core_counters().faults - before;
}

long entries_while_owner_works(const Owner& owner, char* memory, char* seen)
{
    turn_in(seen) = Nobodys;
    owner.start_running([=] {
        await_turn(memory, Owners);
        for (int i = 0; i < 20; i++)
            touch(map(16 * page), 16 * page);
        touch(memory, size);
        turn_in(memory) = Attachers;
    });
    const long before = entries();
    turn_in(seen) = Owners;
    await_turn(seen, Attachers);
    touch(seen, size);
    const long taken = entries() - before;
    owner.result();
    return taken;
}

long owners_interrupts_at_first_touches(const Owner& owner)
{
    char *memory = map_and_touch(owner, large_pages, size / 2), *seen = owner.attach(memory, size + page);
    owner.start_running([=] {
        const long before = core_counters().interrupts;
        turn_in(memory) = Attachers;
        await_turn(memory, Owners);
        return core_counters().interrupts - before;
    });
    await_turn(seen, Attachers);
    touch(seen, size);
    NO_READ(seen + size);
    turn_in(seen) = Owners;
    return owner.result();
}

} // namespace

// On the LWK.
ROLE(count_attachers_entries)
{
    const Owner owner;
    for (const Kind kind : {large_pages, small_pages, huge_pages}) {
        char *memory = map_and_touch(owner, kind, size), *seen = owner.attach(memory, size);
        EQ(faults_to_touch(seen), size / large_page);
        check_comes_to_zero([&] { return entries_while_owner_works(owner, memory, seen); });
    }
}

// With both on the LWK.
ROLE(count_owners_interrupts)
{
    const Owner owner;
    check_comes_to_zero([&] { return owners_interrupts_at_first_touches(owner); });
}

// The owner and the attacher change their memory at the same time.
#include "test/guest/attaching/owner.h"

namespace {

const size_t size = 8 * page;

// Gives 0 if the access raises SIGBUS.
uint64_t try_to_read(char* address)
{
    struct Attempt {
        char* address;
        uint64_t value;
    } attempt{address, 0};
    const auto read = [](void* argument) {
        auto* own = static_cast<Attempt*>(argument);
        own->value = word_at(own->address);
    };
    if (const int signal = fault_of(read, &attempt))
        EQ(signal, SIGBUS);
    return attempt.value;
}

// Its first page says which generation the others have at least, unless they are zeros or missing.
void renew(char* memory, uint64_t generation)
{
    char* changing = memory + page;
    switch (generation % 4) {
    case 0:
        map_at(changing, size, PROT_NONE);
        map_at(changing, size);
        break;
    case 1:
        OK(madvise(changing, size, MADV_DONTNEED));
        break;
    case 2:
        OK(mremap(map(size), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, changing));
        break;
    default:
        map_at(changing, size, read_write, MAP_SHARED | MAP_ANONYMOUS);
    }
    word_at(memory) = generation;

    // This is likely to get the frames that have just come free.
    char* other = map(size);
    memset(other, 0xff, size);
    OK(munmap(other, size));
    for (size_t offset = 0; offset < size; offset += page)
        word_at(changing + offset) = generation;
}

void check_generation(char* seen, size_t index)
{
    const uint64_t least = word_at(seen), found = try_to_read(seen + page + index * page % size);
    if (found != 0)
        WITHIN(found, least, word_at(seen));
}

} // namespace

CASE(an_attacher_never_reads_a_page_that_has_gone)
{
    const Owner owner;
    const uint64_t last = 20 * rounds();
    char* memory = owner.run([] { return map(page + size); });
    char* seen = owner.attach(memory, page + size);
    owner.start_running([=] {
        for (uint64_t generation = 1; generation <= last; generation++)
            renew(memory, generation);
    });
    for (size_t index = 0; word_at(seen) < last; index++) {
        check_generation(seen, index);
        if (index % 16 == 15) {
            OK(xpmem_detach(seen));
            seen = owner.attach(memory, page + size);
        }
    }
    owner.result();
}

CASE(two_processes_attach_each_other_while_both_change_their_mappings)
{
    const auto work = [last = 8U * rounds()](char* own, xpmem_segid_t segment, char* theirs) {
        char* seen = attach(OK(get(segment)), theirs, page + size);
        static Counter is_done;
        const pthread_t locker = start([] {
            while (!is_done) {
                OK(munmap(map(page, PROT_READ, MAP_SHARED | MAP_ANONYMOUS), page));
                sched_yield();
            }
        });
        for (uint64_t generation = 1; generation <= last; generation++) {
            renew(own, generation);
            check_generation(seen, generation);
        }
        is_done = 1;
        join(locker);
    };
    const Owner owner;
    const xpmem_segid_t segment = offer_all();
    char *own = map(page + size), *theirs = owner.run([] { return map(page + size); });
    owner.start_running([=] { work(theirs, segment, own); });
    work(own, owner.segment, theirs);
    owner.result();
}

CASE(no_write_is_lost_or_leaks_while_the_owner_forks)
{
    const Owner owner;
    char *memory = owner.run([] { return map_aligned(large_page); }),
         *seen = owner.attach(memory, large_page);
    owner.start_running([=, count = 2 * rounds()] {
        for (int round = 0; round < count; round++) {
            EXITS(spawn([=] {
                      const uint64_t at_birth = word_at(memory);
                      nap(millisecond);
                      EQ(word_at(memory), at_birth);
                  }),
                  0);
        }
        word_at(memory + page) = 1;
    });
    for (uint64_t count = 0; word_at(seen + page) == 0; count++) {
        EQ(word_at(seen), count);
        word_at(seen) = count + 1;
    }
    owner.result();
}

CASE(either_side_may_be_killed_at_any_moment)
{
    for (int round = 0; round < rounds(); round++) {
        const Owner owner;
        char* memory = owner.map_filled(4 * MiB, 1);
        const Pipe started;
        const pid_t attacher = spawn([&] {
            const xpmem_apid_t permit = OK(get(owner.segment));
            started.send();
            for (void* seen; (seen = try_to_attach(permit, memory, 4 * MiB)) != MAP_FAILED;) {
                for (size_t offset = 0; offset < 4 * MiB; offset += MiB) {
                    if (const uint64_t found = try_to_read(static_cast<char*>(seen) + offset))
                        EQ(found, 1 + offset);
                }
                OK(xpmem_detach(seen));
            }
            EQ(errno, ENOENT);
            idle();
        });
        started.receive();
        nap(round % 7 * millisecond);
        if (round % 2 == 0)
            OK(kill(attacher, SIGKILL));
        owner.kill();
        OK(kill(attacher, SIGKILL));
        DIES(attacher, SIGKILL);
    }
}

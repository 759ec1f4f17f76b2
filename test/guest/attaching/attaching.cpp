// XPMEM's interface, and what an attachment shows.
#include "test/guest/attaching/owner.h"

#include <sys/ioctl.h>

#include "comm/xpmem/device.h"
#include "test/guest/behaviour/utility.h"

namespace {

alignas(most_page) char initialised[2 * most_page] = {1};

int open_scratch_file(size_t size)
{
    const int file = OK(open(getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", O_TMPFILE | O_RDWR, 0600));
    OK(ftruncate(file, size));
    return file;
}

} // namespace

CASE(both_processes_see_one_memory_of_every_kind)
{
    const size_t size = 2 * page;
    const Owner owner;
    char* const kinds[] = {
        owner.run([=] { return map(size); }),
        owner.run([=] { return map(size, read_write, anonymous | MAP_NORESERVE); }),
        owner.run([=] { return map_aligned(large_page) + MiB; }),
        owner.run([=] { return static_cast<char*>(calloc(1, size)); }),
        owner.run([=] {
            char* const unused = static_cast<char*>(__builtin_frame_address(0)) - 56 * KiB - size;
            touch(unused - page, page); // The stack grows so far.
            return unused;
        }),
        owner.run([=] { return +initialised; }),
        owner.run([=] { return map(size, read_write, MAP_SHARED | MAP_ANONYMOUS); }),
        owner.run([=] { return map(size, read_write, MAP_PRIVATE, open_scratch_file(size)); }),
        owner.run([=] { return map(size, read_write, MAP_SHARED, open_scratch_file(size)); }),
    };
    for (char* memory : kinds) {
        char* seen = owner.attach(memory, size);
        EQ(read_fault(seen), 0);
        owner.run([=] { fill(memory, size, 1); });
        HOLDS(seen, size, 1);
        fill(seen, size, 2);
        owner.run([=] { HOLDS(memory, size, 2); });
    }
}

CASE(huge_pages_can_be_attached)
{
    const Owner owner;
    char* memory = owner.run([] { return map(4 * MiB, read_write, anonymous | MAP_HUGETLB | of_2_mib); });
    char* seen = owner.attach(memory + page, 3 * MiB);
    fill(seen, 3 * MiB, 1);
    owner.run([=] { HOLDS(memory + page, 3 * MiB, 1); });
}

CASE(an_attacher_may_be_the_first_to_touch_and_backs_little_more)
{
    const Owner owner;
    char* memory = owner.run([] {
        char* fresh = map(8 * MiB, read_write, anonymous | MAP_NORESERVE);
        OK(madvise(fresh, 8 * MiB, MADV_NOHUGEPAGE));
        return fresh;
    });
    fill(owner.attach(memory, 8 * MiB), MiB, 1);
    WITHIN(owner.run([=] { return resident_pages(memory, 8 * MiB); }), 256, 256 * 3 / 2);
    owner.run([=] { HOLDS(memory, MiB, 1); });
}

CASE(atomic_operations_of_both_add_up)
{
    constexpr int count = 200'000;
    const auto add = [](char* word) {
        for (int i = 0; i < count; i++)
            ++*reinterpret_cast<Counter*>(word);
    };
    const Owner owner;
    char* memory = owner.run([] { return map(page); });
    char* seen = owner.attach(memory, page);
    owner.start_running([=] { add(memory); });
    add(seen);
    owner.result();
    EQ(word_at(seen), 2 * count);
}

CASE(wide_attachments_cost_nothing_and_have_holes)
{
    const Owner owner;
    char* memory = owner.map_filled(page, 1);
    const size_t offset = reinterpret_cast<uintptr_t>(memory) % GiB;
    const long tables_before = number_in("/proc/self/status", "VmPTE:");
    char* seen = nullptr;
    for (int i = 0; i < 100; i++)
        seen = owner.attach(memory - offset, GiB) + offset;
    WITHIN(number_in("/proc/self/status", "VmPTE:") - tables_before, -64, 64);
    HOLDS(seen, page, 1);
    NO_READ(seen + page + 5);
    NO_WRITE(seen + page + 6);
    owner.run([=] { fill(map_at(memory + page, page), page, 2); });
    HOLDS(seen + page, page, 2);
}

CASE(one_instruction_can_read_and_write_a_page_that_is_not_the_owners_own_yet)
{
    const Owner owner;
    char* from =
        owner.attach(owner.run([] { return map(page, read_write, anonymous | MAP_NORESERVE); }), page);
    cpu::move_word(from, from + 8);
    IS_ZERO(from + 8, 8);
}

CASE(system_calls_reach_through_an_attachment)
{
    const Owner owner;
    char* memory = owner.map_filled(4 * page, 1);
    char* seen = owner.attach(memory, 5 * page);
    const Pipe pipe;
    EQ(write(pipe.writer, seen, 2 * page), 2 * page);
    EQ(read(pipe.reader, seen + 2 * page, 2 * page), 2 * page);
    owner.run([=] { HOLDS(memory + 2 * page, 2 * page, 1); });
    OK(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, seen));
    FAILS(write(pipe.writer, seen + 4 * page, 1), EFAULT);
    FAILS(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, seen + 4 * page), EFAULT);
}

CASE(a_utility_thread_shares_the_attachments_of_its_process)
{
    const Owner owner;
    char *memory = owner.map_filled(2 * page, 1), *seen = owner.attach(memory, 3 * page), *its_own = nullptr;
    in_utility([&] {
        HOLDS(seen, 2 * page, 1);
        NO_WRITE(seen + 2 * page + 3);
        its_own = owner.attach(memory, GiB);
        fill(its_own, 2 * page, 2);
    });
    HOLDS(its_own, 2 * page, 2);
    owner.run([=] { OK(munmap(memory, page)); });
    in_utility([&] {
        NO_READ(its_own);
        OK(xpmem_detach(its_own));
    });
    EQ(read_fault(its_own + page), SIGSEGV);
    HOLDS(seen + page, page, 2 + page);
}

CASE(a_write_after_writeback_reaches_the_disk)
{
    const Owner owner;
    const int file = owner.run([] { return open_scratch_file(2 * page); });
    char* seen =
        owner.attach(owner.run([=] { return map(2 * page, read_write, MAP_SHARED, file); }), 2 * page);
    for (uint64_t seed = 1; seed <= 3; seed++) {
        fill(seen, 2 * page, seed);
        owner.run([=] {
            char* copy = map(2 * page);
            OK(fsync(file));
            OK(fcntl(file, F_SETFL, O_DIRECT));
            EQ(pread(file, copy, 2 * page, 0), 2 * page);
            HOLDS(copy, 2 * page, seed);
        });
    }
    owner.run([=] { OK(ftruncate(file, page)); });
    HOLDS(seen, page, 3);
    NO_READ(seen + page);
}

CASE(a_segment_bounds_its_attachments)
{
    const Owner owner;
    char* memory = owner.map_filled(4 * page, 1);
    const xpmem_apid_t permit = OK(get(owner.run([=] {
        return OK(xpmem_make(memory + page, 2 * page, XPMEM_PERMIT_MODE, reinterpret_cast<void*>(0600)));
    })));
    const auto one_page = static_cast<off_t>(page);
    HOLDS(OK(xpmem_attach({permit, one_page}, 1, nullptr)), page, 1 + 2 * page);
    FAILS(xpmem_attach({permit, one_page}, page + 1, nullptr), EINVAL);
    FAILS(xpmem_attach({permit, 2 * one_page}, page, nullptr), EINVAL);
    FAILS(xpmem_attach({permit, -one_page}, 2 * page, nullptr), EINVAL);
    FAILS(xpmem_attach({permit, one_page}, -page, nullptr), EINVAL);
}

CASE(bad_arguments_give_xpmems_errors)
{
    const Owner owner;
    char* memory = map(page);
    void* const mode = reinterpret_cast<void*>(0600);
    AT_LEAST(xpmem_version(), 0x20000);
    FAILS(xpmem_make(memory, 0, XPMEM_PERMIT_MODE, mode), EINVAL);
    FAILS(xpmem_make(memory + 1, page, XPMEM_PERMIT_MODE, mode), EINVAL);
    FAILS(xpmem_make(memory, page + 1, XPMEM_PERMIT_MODE, mode), EINVAL);
    FAILS(xpmem_make(memory, -page, XPMEM_PERMIT_MODE, mode), EINVAL);
    FAILS(xpmem_make(memory, page, 2, mode), EINVAL);
    FAILS(xpmem_make(memory, page, XPMEM_PERMIT_MODE, reinterpret_cast<void*>(01000)), EINVAL);
    FAILS(xpmem_remove(0), EINVAL);
    FAILS(xpmem_remove(owner.segment), EACCES);
    FAILS(xpmem_remove(offer_all() + 1), ENOENT);
    FAILS(get(-1), EINVAL);
    FAILS(get(owner.segment + 1), ENOENT);
    FAILS(get(owner.segment, XPMEM_RDONLY | XPMEM_RDWR), EINVAL);
    FAILS(xpmem_get(owner.segment, XPMEM_RDWR, 2, nullptr), EINVAL);
    FAILS(xpmem_release(0), EINVAL);
    FAILS(xpmem_release(owner.permit + 1), ENOENT);
    FAILS(try_to_attach(0, memory, page), EINVAL);
    FAILS(try_to_attach(owner.permit + 1, memory, page), ENOENT);
    FAILS(try_to_attach(owner.permit, memory + 1, page), EINVAL);
    FAILS(try_to_attach(owner.permit, memory, 0), EINVAL);
    FAILS(try_to_attach(owner.permit, memory, page, memory + 1), EINVAL);
    FAILS(xpmem_detach(memory), EINVAL);

    const int device = OK(open(XPMEM_DEV_PATH, O_RDWR));
    for (unsigned long command = XPMEM_CMD_MAKE; command <= XPMEM_CMD_DETACH; command++) {
        FAILS(ioctl(device, command, nullptr), EFAULT);
        FAILS(ioctl(Pipe().reader, command, memory), ENOTTY);
    }
    FAILS(ioctl(device, XPMEM_CMD_FORK_END + 1), ENOTTY);
}

CASE(detaching_and_releasing_unmap)
{
    const Owner owner;
    char* memory = owner.map_filled(2 * page, 1);
    const xpmem_apid_t other_permit = OK(get(owner.segment));
    char *first = owner.attach(memory, 2 * page), *second = owner.attach(memory, 2 * page);
    char *other = attach(other_permit, memory, 2 * page), *third = owner.attach(memory, 2 * page);
    for (char* seen : {first, second, other})
        HOLDS(seen, 2 * page, 1);
    OK(mlock2(first, page, MLOCK_ONFAULT));
    OK(xpmem_detach(first + page + 7));
    EQ(read_fault(first), SIGSEGV);
    OK(xpmem_detach(first));
    HOLDS(second, 2 * page, 1);

    OK(xpmem_release(owner.permit));
    EQ(read_fault(second), SIGSEGV);
    EQ(read_fault(third), SIGSEGV);
    FAILS(try_to_attach(owner.permit, memory, page), ENOENT);
    HOLDS(other, 2 * page, 1);
    OK(munmap(other, 2 * page));
    EQ(read(OK(open("/dev/zero", O_RDONLY)), map_at(second, page), page), page);
    owner.run([=] { OK(munmap(memory, 2 * page)); });
}

CASE(an_attachment_goes_where_it_is_told_and_stays_whole)
{
    const Owner owner;
    char* memory = owner.map_filled(2 * page, 1);
    char *place = map(4 * page), *elsewhere = map(2 * page);
    touch(place, 4 * page);
    char* seen = place + page;
    EQ(try_to_attach(owner.permit, memory, 2 * page, seen), seen);
    HOLDS(seen, 2 * page, 1);
    FAILS(try_to_attach(owner.permit, memory, 2 * page, place), EINVAL);
    const int cannot_split = on_lwk() && !linux_is_at_least(6, 12) ? ENOMEM : EINVAL;
    FAILS(munmap(seen, page), cannot_split);
    FAILS(mprotect(seen + page, page, PROT_READ), EINVAL);
    FAILS(mremap(seen, 2 * page, 2 * page, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere), EINVAL);
    FAILS(madvise(seen, 2 * page, MADV_DOFORK), EINVAL);
    HOLDS(seen, 2 * page, 1);
    EQ(place[0] + place[3 * page], 2);
    owner.run([=] { OK(munmap(memory, page)); });
    NO_READ(seen);
}

CASE(a_child_inherits_no_attachment_but_can_make_its_own)
{
    const Owner owner;
    char* memory = owner.map_filled(page, 1);
    char* seen = owner.attach(memory, page);
    HOLDS(seen, page, 1);
    EXITS(spawn([&] {
              EQ(read_fault(seen), SIGSEGV);
              FAILS(try_to_attach(owner.permit, memory, page), EACCES);
              fill(attach(OK(get(owner.segment)), memory, page), page, 2);
          }),
          0);
    HOLDS(seen, page, 2);
}

CASE(a_process_can_attach_itself)
{
    const xpmem_apid_t permit = OK(get(offer_all()));
    char* memory = map_aligned(4 * MiB);
    char* seen = attach(permit, memory, 4 * MiB);
    fill(seen, 4 * MiB, 1);
    HOLDS(memory, 4 * MiB, 1);
    FAILS(try_to_attach(permit, memory, 2 * page, memory + page), EINVAL);
    EXITS(spawn([] {}), 0);
    fill(memory, 4 * MiB, 2);
    HOLDS(seen, 4 * MiB, 2);
    OK(munmap(memory, page));
    NO_READ(seen);
    HOLDS(seen + page, 2 * MiB, 2 + page);
}

CASE(what_is_attached_is_not_passed_on)
{
    const Owner owner;
    char* own = map(page);
    fill(own, page, 1);
    const xpmem_segid_t segment = offer_all();
    char* theirs = owner.run([=] {
        char* seen = attach(OK(get(segment)), own, page);
        HOLDS(seen, page, 1);
        return seen;
    });
    char* second_hand = owner.attach(theirs, page);
    NO_READ(second_hand);

    // Each of these two now shows the other.
    owner.run([=] {
        OK(xpmem_detach(theirs));
        EQ(try_to_attach(OK(get(segment)), second_hand, page, theirs), theirs);
        NO_READ(theirs);
    });
    NO_WRITE(second_hand);
}

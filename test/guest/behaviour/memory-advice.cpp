// madvise, mlock and mincore.
#include "test/guest/behaviour/support.h"

CASE(dontneed_zeroes_three_adjacent_mappings)
{
    const size_t part = MiB + page;
    char* memory = map_aligned(3 * part + 2 * page);
    map_at(memory + page + part, part, read_write, anonymous | MAP_NORESERVE);
    fill(memory, 3 * part + 2 * page, 0);
    OK(mprotect(memory + page + 2 * part, part, PROT_READ));
    OK(madvise(memory + page, 3 * part, MADV_DONTNEED));
    IS_ZERO(memory + page, 3 * part);
    HOLDS(memory, page, 0);
    HOLDS(memory + page + 3 * part, page, page + 3 * part);
}

CASE(harmless_advice_keeps_the_data)
{
    char* memory = map_aligned(4 * MiB);
    fill(memory, 4 * MiB, 0);
    for (int advice : {MADV_NORMAL, MADV_RANDOM, MADV_SEQUENTIAL, MADV_WILLNEED, MADV_HUGEPAGE,
                       MADV_NOHUGEPAGE, MADV_DONTDUMP, MADV_DODUMP, MADV_COLD, MADV_PAGEOUT})
        check_success(HERE(text("advice %d", advice)), madvise(memory + page, 3 * MiB, advice));
    HOLDS(memory, 4 * MiB, 0);
}

CASE(bad_advice_is_refused)
{
    char* memory = map_aligned(page);
    FAILS(madvise(memory, page, 999), EINVAL);
    FAILS(madvise(memory + 1, page, MADV_NORMAL), EINVAL);
    FAILS(madvise(memory, 2 * page, MADV_DONTNEED), ENOMEM);
    FAILS(madvise(memory, page, MADV_REMOVE), EINVAL);
    FAILS(madvise(shared<int>(), page, MADV_FREE), EINVAL);
    FAILS(madvise(shared<int>(), page, MADV_WIPEONFORK), EINVAL);
}

CASE(a_write_cancels_madv_free)
{
    char* memory = map(MiB);
    fill(memory, MiB, 1);
    OK(madvise(memory, MiB, MADV_FREE));
    fill(memory, MiB, 2);
    OK(madvise(memory, MiB, MADV_PAGEOUT));
    HOLDS(memory, MiB, 2);
}

CASE(advice_keeps_memory_from_a_child)
{
    char* memory = map(3 * page);
    fill(memory, 3 * page, 0);
    OK(madvise(memory, page, MADV_WIPEONFORK));
    OK(madvise(memory + page, 2 * page, MADV_DONTFORK));
    OK(madvise(memory + 2 * page, page, MADV_DOFORK));
    const pid_t child = spawn([&] {
        IS_ZERO(memory, page);
        EQ(read_fault(memory + page), SIGSEGV);
        HOLDS(memory + 2 * page, page, 2 * page);
    });
    EXITS(child, 0);
    HOLDS(memory, 3 * page, 0);
}

CASE(mincore_follows_touch_and_discard)
{
    constexpr size_t size = 4 * MiB;
    char* memory = map_aligned(size);
    touch(memory, size);
    EQ(resident_pages(memory, size), size / page);
    OK(madvise(memory, size, MADV_DONTNEED));
    EQ(resident_pages(memory, size), 0);
    OK(madvise(memory, size, MADV_POPULATE_WRITE));
    EQ(resident_pages(memory, size), size / page);
    unsigned char states[2];
    FAILS(mincore(memory + size - page, 2 * page, states), ENOMEM);
    EQ(resident_pages(map(size, PROT_NONE), size), 0);
    EQ(resident_pages(map(size, read_write, anonymous | MAP_NORESERVE | MAP_POPULATE), size), size / page);
    FAILS(mincore(memory + 1, page, states), EINVAL);
    FAILS(syscall(SYS_mincore, memory, page, 8), EFAULT);
    EQ(resident_pages(map(MiB, PROT_READ, MAP_SHARED, make_file("data", MiB, 0)), MiB), MiB / page);
}

CASE(mlock_brings_pages_in_and_keeps_them)
{
    char* memory = map(MiB, read_write, anonymous | MAP_NORESERVE);
    OK(mlock(memory + 1, MiB - 1));
    EQ(resident_pages(memory, MiB), MiB / page);
    FAILS(madvise(memory, MiB, MADV_DONTNEED), EINVAL);
    EXITS(spawn([&] { OK(madvise(memory, MiB, MADV_DONTNEED)); }), 0);
    OK(munlock(memory, MiB));
    OK(madvise(memory, MiB, MADV_DONTNEED));
    OK(mlock2(memory, MiB, MLOCK_ONFAULT));
    FAILS(mlock2(memory, MiB, 8), EINVAL);
    FAILS(mlock(map_aligned(page), 2 * page), ENOMEM);
}

CASE(mlock_obeys_its_limit)
{
    char* file = map(MiB, PROT_READ, MAP_SHARED, make_file("data", MiB, 0));
    set_limit(RLIMIT_MEMLOCK, MiB);
    drop_privileges();
    char* memory = map(2 * MiB);
    FAILS(mlock(memory, MiB + page), ENOMEM);
    OK(mlock(memory, MiB));
    OK(mlock(memory, MiB));
    FAILS(mlock(memory + MiB, page), ENOMEM);
    FAILS(mmap(nullptr, page, read_write, anonymous | MAP_LOCKED, -1, 0), EAGAIN);
    OK(munmap(memory, MiB));
    OK(mlock(file, MiB));
    FAILS(mlockall(MCL_CURRENT), ENOMEM);
    set_limit(RLIMIT_MEMLOCK, 0);
    FAILS(mlock(memory + MiB, page), EPERM);
}

CASE(mlockall_works_within_the_limit)
{
    need_root();
    const rlimit limit = {64 * MiB, 64 * MiB};
    OK(setrlimit(RLIMIT_MEMLOCK, &limit));
    drop_privileges();
    FAILS(mlockall(0), EINVAL);
    FAILS(mlockall(MCL_ONFAULT), EINVAL);
    char* before = map(MiB, read_write, anonymous | MAP_NORESERVE);
    OK(mlockall(MCL_CURRENT | MCL_FUTURE));
    EQ(resident_pages(before, MiB), MiB / page);
    EQ(resident_pages(map(MiB, read_write, anonymous | MAP_NORESERVE), MiB), MiB / page);
    FAILS(mmap(nullptr, 64 * MiB, read_write, anonymous, -1, 0), EAGAIN);
    OK(munlockall());
    map(64 * MiB);
}

CASE(advice_for_large_pages_shows_in_smaps)
{
    char* memory = map_aligned(4 * MiB);
    const auto flags = [&] {
        return text("%.60s",
                    after(strstr(read_file("/proc/self/smaps"), text("%lx-", (long)memory)), "VmFlags:"));
    };
    OK(madvise(memory, 4 * MiB, MADV_NOHUGEPAGE));
    OK(madvise(memory, 4 * MiB, MADV_HUGEPAGE));
    CONTAINS(flags(), " hg");
    CHECK(!strstr(flags(), " nh"));
}

CASE(large_pages_can_be_switched_off_for_all_memory_and_for_children)
{
    char* earlier = map(8 * MiB);
    OK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
    const auto check_small = [](char* memory) {
        const long before = number_in("/proc/self/smaps_rollup", "AnonHugePages:");
        touch(memory, 8 * MiB);
        WITHIN(number_in("/proc/self/smaps_rollup", "AnonHugePages:"), 0, before);
    };
    check_small(earlier);
    check_small(static_cast<char*>(sbrk(8 * MiB)));
    EXITS(spawn([&] { check_small(map(8 * MiB)); }), 0);
}

CASE(a_locked_reservation_is_backed_as_it_is_opened)
{
    OK(mlockall(MCL_FUTURE));
    char* memory = map(MiB, PROT_NONE);
    OK(mprotect(memory, MiB, read_write));
    EQ(resident_pages(memory, MiB), MiB / page);
}

CASE(only_the_programs_own_locks_count_against_its_limit)
{
    set_limit(RLIMIT_MEMLOCK, 4 * MiB);
    drop_privileges();
    for (int count = 0; count < 8; count++)
        map(MiB, read_write, MAP_SHARED | MAP_ANONYMOUS);
    map(2 * MiB, read_write, MAP_SHARED | MAP_ANONYMOUS | MAP_LOCKED);
}

CASE(lengths_that_wrap_fail_as_on_linux)
{
    char* memory = map(page);
    FAILS(mmap(memory + 1, SIZE_MAX, read_write, anonymous | MAP_FIXED, -1, 0), ENOMEM);
    OK(msync(memory, SIZE_MAX, MS_SYNC));
    OK(syscall(SYS_mbind, memory, SIZE_MAX, 0, 0, 0, 0));
}

CASE(a_killed_process_can_be_made_to_release_its_memory)
{
    const pid_t child = spawn([] { touch(map(32 * MiB), 32 * MiB), idle(); });
    const long process = OK(syscall(SYS_pidfd_open, child, 0));
    FAILS(syscall(SYS_process_mrelease, process, 0), EINVAL);
    nap(50 * millisecond);
    OK(kill(child, SIGKILL));
    CHECK(syscall(SYS_process_mrelease, process, 0) == 0 || errno == ESRCH);
    DIES(child, SIGKILL);
}

CASE(a_lock_marks_all_of_a_range_that_it_cannot_back)
{
    char* memory = map_aligned(3 * page);
    map_at(memory, page, PROT_READ, MAP_SHARED, make_file("empty", 0, 0));
    FAILS(mlock(memory, 3 * page), ENOMEM);
    EQ(number_in("/proc/self/status", "VmLck:") * KiB, 3 * page);
}

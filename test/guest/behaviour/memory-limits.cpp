// The heap, stacks, limits, and very large or very many mappings.
#include "test/guest/behaviour/support.h"

namespace {

constexpr size_t TiB = KiB * GiB;

char* set_break(char* wanted) { return reinterpret_cast<char*>(syscall(SYS_brk, wanted)); }

char* break_at_page_start()
{
    char* end = set_break(nullptr);
    return set_break(end + (-reinterpret_cast<uintptr_t>(end) & (page - 1)));
}

} // namespace

CASE(heap_ends_at_the_break)
{
    char* start = break_at_page_start();
    EQ(set_break(start + page), start + page);
    EQ(write_fault(start + page - 1), 0);
    EQ(read_fault(start + page), SIGSEGV);
    EQ(set_break(start + 5 * MiB + 1), start + 5 * MiB + 1);
    fill(start, 5 * MiB, 0);
    EQ(set_break(start + page), start + page);
    EQ(read_fault(start + page), SIGSEGV);
    EQ(set_break(start + 5 * MiB), start + 5 * MiB);
    HOLDS(start, page, 0);
    IS_ZERO(start + page, 5 * MiB - page);
}

CASE(break_stops_at_a_mapping)
{
    char* start = break_at_page_start();
    *map_at(start + MiB, page) = 1;
    EQ(set_break(start + 2 * MiB), start);
    EQ(set_break(reinterpret_cast<char*>(page)), start);
    EQ(start[MiB], 1);
}

CASE(data_limit_holds_the_break_and_private_mappings)
{
    set_limit(RLIMIT_DATA, 16 * MiB);
    char* start = break_at_page_start();
    EQ(set_break(start + 17 * MiB), start);
    EQ(set_break(start + 4 * MiB), start + 4 * MiB);
    FAILS(mmap(nullptr, 13 * MiB, read_write, anonymous, -1, 0), ENOMEM);
    FAILS(mprotect(map(32 * MiB, PROT_NONE), 32 * MiB, read_write), ENOMEM);
    map(32 * MiB, read_write, MAP_SHARED | MAP_ANONYMOUS);
}

CASE(address_space_limit)
{
    set_limit(RLIMIT_AS, 256 * MiB);
    rlimit limit;
    OK(getrlimit(RLIMIT_AS, &limit));
    EQ(limit.rlim_cur, 256 * MiB);
    FAILS(mmap(nullptr, GiB, PROT_NONE, anonymous, -1, 0), ENOMEM);
    FAILS(mremap(map(MiB), MiB, GiB, MREMAP_MAYMOVE), ENOMEM);
    touch(map(16 * MiB), 16 * MiB);
    HOLDS(map(MiB, PROT_READ, MAP_PRIVATE, make_file("data", MiB, 3)), MiB, 3);
    in_threads(2, [](int) {});
    EXITS(spawn([] { exec_role("check_address_space_limit"); }), 0);
}

ROLE(check_address_space_limit) { FAILS(mmap(nullptr, GiB, PROT_NONE, anonymous, -1, 0), ENOMEM); }

CASE(address_space_limit_passes_to_linux_and_cannot_be_raised)
{
    need_root();
    const rlimit limit = {256 * MiB, 512 * MiB};
    OK(setrlimit(RLIMIT_AS, &limit));
    EXITS(spawn([] { exec_role_on_linux("check_address_space_limit"); }), 0);
    drop_privileges();
    const rlimit higher = {GiB, GiB};
    FAILS(setrlimit(RLIMIT_AS, &higher), EPERM);
}

CASE(terabytes_can_be_reserved)
{
    char* reserved = map(16 * TiB, PROT_NONE, anonymous | MAP_NORESERVE);
    char* sparse = map(TiB, read_write, anonymous | MAP_NORESERVE);
    for (size_t i = 0; i < 16; i++) {
        OK(mprotect(reserved + i * TiB, page, read_write));
        reserved[i * TiB] = sparse[i * 64 * GiB] = i;
    }
    const auto check = [&] {
        for (size_t i = 0; i < 16; i++)
            EQ(reserved[i * TiB] + sparse[i * 64 * GiB], 2 * i);
    };
    EXITS(spawn(check), 0);
    check();
    OK(madvise(sparse, TiB, MADV_DONTNEED));
    EQ(sparse[64 * GiB], 0);
    OK(munmap(reserved, 16 * TiB));
}

// As a sanitizer's shadow memory is used: far more than there is, touched here and there.
CASE(a_sparse_reservation_costs_only_its_touched_pages)
{
    constexpr size_t stride = 4 * MiB, count = 4000;
    char* sparse = map(count * stride, read_write, anonymous | MAP_NORESERVE);
    OK(madvise(sparse, count * stride, MADV_NOHUGEPAGE));
    for (size_t i = 0; i < count; i++)
        sparse[i * stride] = i;
    for (size_t i = 0; i < count; i++)
        EQ(sparse[i * stride], static_cast<char>(i));
}

CASE(hundred_thousand_mappings)
{
    constexpr size_t count = 100'000;
    if (number_in("/proc/sys/vm/max_map_count", "") < long{count} + 1000)
        skip("vm.max_map_count is too low");
    char* memory = map(count * page, PROT_NONE);
    for (size_t i = 0; i < count; i += 2)
        OK(mprotect(memory + i * page, page, read_write));
    for (size_t i = 0; i < count; i += 10'000) {
        EQ(write_fault(memory + i * page), 0);
        EQ(read_fault(memory + (i + 1) * page), SIGSEGV);
    }
    OK(munmap(memory, count * page));
}

CASE(mapping_grows_down)
{
    char* room = map(4 * MiB, PROT_NONE);
    OK(munmap(room, 4 * MiB));
    char* top = map_at(room + 4 * MiB - page, page, read_write, anonymous | MAP_GROWSDOWN);
    for (size_t depth = page; depth <= 16 * page; depth += page)
        EQ(write_fault(top - depth), 0);
}

CASE(a_call_can_write_to_fresh_stack)
{
    const int file = make_file("data", MiB, 4);
    char buffer[MiB];
    EQ(pread(file, buffer, MiB, 0), MiB);
    HOLDS(buffer, MiB, 4);
}

CASE(hugetlb_mappings)
{
    if (!number_in("/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages", ""))
        skip("Linux has no pool of 2 MiB pages");
    for (int sharing : {MAP_PRIVATE, MAP_SHARED}) {
        char* memory = map(3 * MiB, read_write, sharing | MAP_ANONYMOUS | MAP_HUGETLB | of_2_mib);
        EQ(reinterpret_cast<uintptr_t>(memory) % large_page, 0);
        IS_ZERO(memory, 4 * MiB);
        fill(memory, 4 * MiB, 1);
        EXITS(spawn([&] { fill(memory, 4 * MiB, 2); }), 0);
        HOLDS(memory, 4 * MiB, sharing == MAP_SHARED ? 2 : 1);
        FAILS(munmap(memory + page, page), EINVAL);
        OK(munmap(memory, 4 * MiB));
    }
}

CASE(munmap_works_at_the_limit_of_mappings)
{
    char* const base = reinterpret_cast<char*>(0x1000'0000'0000);
    size_t count = 0;
    while (mmap(base + count * 2 * page, page, PROT_NONE, anonymous | MAP_FIXED_NOREPLACE, -1, 0) !=
           MAP_FAILED)
        count++;
    EQ(errno, ENOMEM);
    OK(munmap(base, page));
    OK(munmap(base, count * 2 * page));
    map(page);
}

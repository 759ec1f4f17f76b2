// Private anonymous memory: mapping it, protecting it and moving it.
#include "test/guest/behaviour/support.h"

namespace {

constexpr size_t size = 8 * MiB;
const size_t middle = 3 * MiB + 5 * page;

char* filled_large_pages()
{
    char* memory = map_aligned(size);
    fill(memory, size, 0);
    return memory;
}

void check_all_but_the_middle(char* memory)
{
    HOLDS(memory, middle, 0);
    HOLDS(memory + middle + page, size - middle - page, middle + page);
    EQ(write_fault(memory + middle - 1), 0);
    EQ(write_fault(memory + middle + page), 0);
}

char* remap(char* memory, size_t from, size_t to, int flags, char* target = nullptr)
{
    return static_cast<char*>(OK(mremap(memory, from, to, flags, target)));
}

} // namespace

CASE(new_memory_is_zero)
{
    for (size_t length : {page, 17 * page, large_page, 5 * MiB})
        for (int round = 0; round < 3; round++) {
            char* memory = map(length);
            IS_ZERO(memory, length);
            fill(memory, length, 1);
            OK(munmap(memory, length));
            EQ(read_fault(memory), SIGSEGV);
        }
}

CASE(bad_mappings_are_refused)
{
    char* memory = map_aligned(page);
    FAILS(mmap(nullptr, 0, read_write, anonymous, -1, 0), EINVAL);
    FAILS(mmap(nullptr, page, read_write, MAP_ANONYMOUS, -1, 0), EINVAL);
    FAILS(mmap(memory + 1, page, read_write, anonymous | MAP_FIXED, -1, 0), EINVAL);
    FAILS(mmap(nullptr, -page, read_write, anonymous, -1, 0), ENOMEM);
    FAILS(mmap(nullptr, SIZE_MAX, read_write, anonymous, -1, 0), ENOMEM);
    FAILS(mmap(memory, page, read_write, anonymous | MAP_FIXED_NOREPLACE, -1, 0), EEXIST);
    FAILS(munmap(memory + 1, page), EINVAL);
    FAILS(munmap(memory, 0), EINVAL);
    FAILS(munmap(memory, -page), EINVAL);
    OK(munmap(memory + page, page));
    FAILS(mprotect(memory + 1, page, PROT_READ), EINVAL);
    FAILS(mprotect(memory, page, 0x1000), EINVAL);
    FAILS(mprotect(memory, 2 * page, read_write), ENOMEM);
    OK(mprotect(memory, 0, PROT_NONE));
    EQ(write_fault(memory), 0);
}

CASE(page_zero_is_not_for_users)
{
    drop_privileges();
    FAILS(mmap(nullptr, page, read_write, anonymous | MAP_FIXED, -1, 0), EPERM);
}

CASE(hints_are_used_when_free)
{
    char* hint = reinterpret_cast<char*>(100 * GiB + page);
    EQ(mmap(hint, 4 * MiB, read_write, anonymous, -1, 0), hint);
    *hint = 1;
    CHECK(OK(mmap(hint, page, read_write, anonymous, -1, 0)) != hint);
    EQ(*hint, 1);
}

CASE(fixed_mapping_replaces_part_of_a_large_page)
{
    char* memory = filled_large_pages();
    IS_ZERO(map_at(memory + middle, page), page);
    check_all_but_the_middle(memory);
}

CASE(munmap_inside_a_large_page)
{
    char* memory = filled_large_pages();
    OK(munmap(memory + middle, page));
    EQ(read_fault(memory + middle), SIGSEGV);
    check_all_but_the_middle(memory);
}

CASE(mprotect_inside_a_large_page)
{
    char* memory = filled_large_pages();
    OK(mprotect(memory + middle, page, PROT_NONE));
    EQ(read_fault(memory + middle), SIGSEGV);
    OK(mprotect(memory + middle, page, PROT_READ));
    EQ(write_fault(memory + middle), SIGSEGV);
    HOLDS(memory + middle, page, middle);
    check_all_but_the_middle(memory);
}

CASE(mremap_inside_a_large_page)
{
    char* memory = filled_large_pages();
    char* moved = remap(memory + middle, page, 3 * page, MREMAP_MAYMOVE);
    HOLDS(moved, page, middle);
    IS_ZERO(moved + page, 2 * page);
    EQ(read_fault(memory + middle), SIGSEGV);
    check_all_but_the_middle(memory);
}

CASE(mremap_shrinks_and_grows_in_place)
{
    char* memory = filled_large_pages();
    EQ(remap(memory, size, middle, 0), memory);
    EQ(read_fault(memory + middle), SIGSEGV);
    EQ(remap(memory, middle, size, 0), memory);
    HOLDS(memory, middle, 0);
    IS_ZERO(memory + middle, size - middle);
    map_at(memory + size, page, PROT_NONE);
    FAILS(mremap(memory, size, size + page, 0), ENOMEM);
}

CASE(mremap_moves_large_pages_to_an_odd_address)
{
    char* memory = filled_large_pages();
    OK(mprotect(memory, size, PROT_READ));
    char* target = map_aligned(size + page) + page;
    EQ(remap(memory, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, target), target);
    HOLDS(target, size, 0);
    EQ(write_fault(target), SIGSEGV);
    EQ(read_fault(memory), SIGSEGV);
}

CASE(mremap_can_leave_the_old_range_mapped)
{
    char* memory = filled_large_pages();
    HOLDS(remap(memory, size, size, MREMAP_MAYMOVE | MREMAP_DONTUNMAP), size, 0);
    IS_ZERO(memory, size);
}

CASE(mremap_treats_adjacent_mappings_as_one)
{
    char* memory = map_aligned(4 * page);
    map_at(memory + 4 * page, 4 * page);
    fill(memory, 8 * page, 9);
    OK(mprotect(memory + page, page, PROT_READ));
    FAILS(mremap(memory, 8 * page, MiB, MREMAP_MAYMOVE), EFAULT);
    OK(mprotect(memory + page, page, read_write));
    HOLDS(remap(memory, 8 * page, 16 * MiB, MREMAP_MAYMOVE), 8 * page, 9);
}

CASE(bad_mremaps_are_refused)
{
    char* memory = map_aligned(4 * page);
    FAILS(mremap(memory + 1, page, page, 0), EINVAL);
    FAILS(mremap(memory, page, 0, 0), EINVAL);
    FAILS(mremap(memory, 0, page, MREMAP_MAYMOVE), EINVAL);
    FAILS(mremap(memory, page, page, MREMAP_FIXED, memory + 8 * page), EINVAL);
    FAILS(mremap(memory, 2 * page, 2 * page, MREMAP_MAYMOVE | MREMAP_FIXED, memory + page), EINVAL);
    FAILS(mremap(memory + 4 * page, page, 2 * page, MREMAP_MAYMOVE), EFAULT);
}

CASE(realloc_keeps_a_growing_block)
{
    size_t length = 64 * KiB;
    void* block = malloc(length);
    for (; length < 8 * MiB; length = length * 5 / 2 & ~7) {
        fill(block, length, length);
        block = realloc(block, length * 5 / 2);
        HOLDS(block, length, length);
    }
}

CASE(written_code_runs)
{
    char* code = map(page);
    for (char value = 1; value < 4; value++) {
        OK(mprotect(code, page, read_write));
        write_code(code, value);
        OK(mprotect(code, page, PROT_READ | PROT_EXEC));
        EQ(reinterpret_cast<int (*)()>(code)(), value);
    }
}

CASE(mprotect_binds_another_core_at_once)
{
    auto* counter = reinterpret_cast<volatile long*>(map(page));
    handle(SIGSEGV, [](int) { nap(millisecond); });
    const auto count_for_ever = [](volatile long* counter) {
        pin(cpu_at(1));
        for (;;)
            *counter = *counter + 1;
    };
    leave_running(count_for_ever, counter);
    pin(cpu_at(0));
    for (int round = 0; round < 2 * rounds(); round++) {
        OK(mprotect(const_cast<long*>(counter), page, PROT_READ));
        const long frozen = *counter;
        nap(millisecond);
        EQ(*counter, frozen);
        OK(mprotect(const_cast<long*>(counter), page, read_write));
        AWAIT(*counter != frozen);
    }
}

CASE(threads_first_touch_the_same_pages)
{
    for (int round = 0; round < rounds(); round += 2) {
        char* memory = map(size, read_write, anonymous | MAP_NORESERVE);
        in_threads(3, [&](int index) {
            for (size_t offset = 0; offset < size; offset += page)
                memory[offset + index] = 1;
        });
        for (size_t offset = 0; offset < size; offset += page)
            EQ(memory[offset] + memory[offset + 1] + memory[offset + 2], 3);
        OK(munmap(memory, size));
    }
}

CASE(child_writes_stay_private_after_mprotect)
{
    char* memory = filled_large_pages();
    OK(mprotect(memory, size, PROT_READ));
    const pid_t child = spawn([&] {
        OK(mprotect(memory, size, read_write));
        fill(memory + middle, MiB, 77);
        char* moved = remap(memory, MiB, 2 * MiB, MREMAP_MAYMOVE);
        fill(moved, MiB, 88);
    });
    EXITS(child, 0);
    HOLDS(memory, size, 0);
}

// The model is one mark for each page: 0 for zeros, -1 for a hole.
CASE(random_changes_match_a_model)
{
    const int pages = 3 * large_page / page;
    char* memory = map_aligned(pages * page);
    static long marks[3 * large_page / least_page];
    const auto word = [&](int index) -> long& { return *reinterpret_cast<long*>(memory + index * page); };
    const auto check_all = [&] {
        for (int index = 0; index < pages; index++)
            if (marks[index] >= 0)
                EQ(word(index), marks[index]);
    };
    for (long step = 1; step <= 40 * rounds(); step++) {
        const int first = random() % pages;
        const int count = 1 + random() % (pages - first) % (random() % 2 ? pages : 8);
        char* range = memory + first * page;
        const int choice = random() % 5;
        if (choice == 0)
            OK(munmap(range, count * page));
        else if (choice == 1)
            map_at(range, count * page, read_write, anonymous | (random() % 2 ? MAP_NORESERVE : 0));
        else if (choice == 2)
            madvise(range, count * page, MADV_DONTNEED); // It reports holes, and does the rest.
        for (int index = first; index < first + count; index++) {
            if (choice < 2)
                marks[index] = choice - 1;
            else if (marks[index] >= 0)
                marks[index] = choice == 2 ? 0 : word(index) = step;
        }
        if (step % 40 == 0)
            EXITS(spawn(check_all), 0);
        if (step % 10 == 0)
            check_all();
    }
}

CASE(a_hint_leaves_a_stack_room_to_grow)
{
    char* room = map(8 * MiB, PROT_NONE);
    OK(munmap(room, 8 * MiB));
    char* hint = map_at(room + 6 * MiB, page, read_write, anonymous | MAP_GROWSDOWN) - 64 * KiB;
    CHECK(OK(mmap(hint, page, read_write, anonymous, -1, 0)) != hint);
}

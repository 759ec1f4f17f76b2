// What fits on Linux must fit on the LWK. Each case takes so much that a needless copy would be its end.
#include "test/guest/behaviour/support.h"

#include <algorithm>
#include <sys/sysinfo.h>
#include <sys/uio.h>

namespace {

size_t most_of_memory()
{
    struct sysinfo facts;
    OK(sysinfo(&facts));
    return std::min(facts.totalram * facts.mem_unit, 400 * MiB) / 10 * 6 / large_page * large_page;
}

long anonymous_bytes() { return number_in("/proc/self/status", "RssAnon:") * KiB; }

void mark_pages(char* memory, size_t size)
{
    for (size_t at = 0; at < size; at += page)
        *reinterpret_cast<size_t*>(memory + at) = ~at;
}

void check_marks(const char* memory, size_t size)
{
    for (size_t at = 0; at < size; at += page)
        EQ(*reinterpret_cast<const size_t*>(memory + at), ~at);
}

// Has Linux read a word of each page, and checks what it got.
template <class Wanted> void send_a_word_of_each_page(char* memory, size_t size, Wanted wanted)
{
    const Pipe pipe;
    const size_t count = large_page / page, bytes = count * sizeof(size_t);
    iovec parts[large_page / least_page];
    size_t words[large_page / least_page];
    for (size_t block = 0; block < size; block += large_page) {
        for (size_t index = 0; index < count; index++)
            parts[index] = {memory + block + index * page, sizeof *words};
        EQ(writev(pipe.writer, parts, count), bytes);
        EQ(read(pipe.reader, words, bytes), bytes);
        for (size_t index = 0; index < count; index++)
            EQ(words[index], wanted(block + index * page));
    }
}

} // namespace

CASE(fork_shares_what_a_call_has_filled)
{
    const size_t size = most_of_memory();
    char* memory = map_aligned(size);
    mark_pages(memory, size);
    const int file = make_file("data", page, 7);
    for (size_t at = page; at < size; at += MiB)
        EQ(pread(file, memory + at + 8, 64, 0), 64);
    EXITS(spawn([&] {
              check_marks(memory, size);
              HOLDS(memory + page + 8, 64, 7);
              EQ(pread(file, memory, 64, 0), 64);
          }),
          0);
    check_marks(memory, size);
}

CASE(a_small_write_after_fork_copies_little)
{
    const size_t size = most_of_memory();
    char* memory = map_aligned(size);
    mark_pages(memory, size);
    EXITS(spawn([&] {
              for (size_t at = 8; at < size; at += large_page)
                  memory[at] = 1;
              WITHIN(number_in("/proc/self/smaps_rollup", "Private_Dirty:") * KiB, size / (large_page / page),
                     size / 16);
              check_marks(memory, size);
          }),
          0);
    for (size_t at = 8; at < size; at += large_page)
        EQ(memory[at], 0);
}

CASE(a_child_can_write_out_all_that_it_shares)
{
    const size_t size = most_of_memory();
    char* memory = map_aligned(size);
    mark_pages(memory, size);
    EXITS(spawn([&] {
              send_a_word_of_each_page(memory, size, [](size_t at) { return ~at; });
              check_marks(memory, size);
              memset(memory, 1, 2 * large_page);
          }),
          0);
    check_marks(memory, size);
}

CASE(three_generations_write_parts_of_the_same_large_pages)
{
    const size_t size = 4 * large_page, pages = size / page;
    char* memory = map_aligned(size);
    for (int round = 0; round < rounds(); round++) {
        OK(madvise(memory, size, MADV_DONTNEED));
        touch(memory, size);
        char model[4 * large_page / least_page];
        for (size_t index = 0; index < pages; index++)
            memory[index * page] = model[index] = 1;
        const auto scribble = [&](char mark) {
            srandom(round * 8 + mark);
            for (size_t count = random() % 3 == 0 ? pages : random() % 8; count > 0; count--) {
                const size_t index = random() % pages;
                memory[index * page] = model[index] = mark;
            }
            if (const size_t index = random() % pages; random() % 2) {
                OK(madvise(memory + index * page, page, MADV_DONTNEED));
                model[index] = 0;
            }
            for (size_t index = 0; index < pages; index++)
                EQ(memory[index * page], model[index]);
        };
        const pid_t child = spawn([&] {
            const pid_t grandchild = spawn([&] { scribble(2); });
            scribble(3);
            EXITS(grandchild, 0);
            scribble(4);
        });
        scribble(5);
        EXITS(child, 0);
        scribble(6);
    }
}

CASE(reading_untouched_memory_takes_none)
{
    const size_t size = 4 * most_of_memory();
    char* memory = map_aligned(size);
    const long before = anonymous_bytes();
    for (size_t at = 0; at < size; at += 16 * page)
        EQ(memory[at], 0);
    WITHIN(anonymous_bytes() - before, -size, 4 * MiB);
    EQ(resident_pages(memory, page), 1);

    memory[large_page + page] = 1;
    OK(mprotect(memory + 4 * large_page + page, page, PROT_NONE));
    EQ(read_fault(memory + 4 * large_page + page), SIGSEGV);
    EXITS(spawn([&] { memory[0] = 2; }), 0);
    IS_ZERO(memory, large_page + page);
    IS_ZERO(memory + 2 * large_page, 2 * large_page + page);
    EQ(memory[large_page + page], 1);
}

CASE(a_reader_of_untouched_memory_sees_the_first_write)
{
    need_two_cpus();
    for (int round = 0; round < 4 * rounds(); round++) {
        volatile char* memory = map(large_page, read_write, anonymous | MAP_NORESERVE);
        Counter has_read;
        const pthread_t reader = start([&] {
            while (memory[page] == 0)
                has_read = 1;
        });
        AWAIT(has_read);
        memory[page] = 1;
        join(reader);
    }
}

CASE(memory_that_was_only_read_makes_room_for_more)
{
    const size_t size = most_of_memory();
    for (size_t taken = 0; taken < size; taken += 8 * MiB) {
        char* small = map_aligned(8 * MiB);
        for (size_t at = 0; at < 8 * MiB; at += large_page)
            EQ(small[at], 0);
    }
    char* memory = map_aligned(size);
    mark_pages(memory, size);
    check_marks(memory, size);
}

CASE(calls_can_read_more_untouched_memory_than_there_is)
{
    const size_t size = 2 * most_of_memory();
    send_a_word_of_each_page(map_aligned(size), size, [](size_t) { return 0; });
}

// The largest pages, which a program can tell from smaller ones only by the core's counter.
#include "test/guest/behaviour/support.h"
#include "test/guest/probes/counters.h"

namespace {

const size_t huge_page = NAGI_HUGE_PAGE_SIZE;
const int of_that_size = MAP_HUGETLB | __builtin_ctzl(huge_page) << MAP_HUGE_SHIFT;

char* map_huge(int flags = MAP_POPULATE)
{
    pin(cpu_at(0));
    const auto before = core_counters().huge_pages;
    char* memory = map(huge_page, read_write, anonymous | flags);
    EQ(core_counters().huge_pages - before, 1);
    return memory;
}

// One page in every 64 MiB, and the last.
template <class Visit> void sample(Visit visit)
{
    for (size_t offset = 0; offset < huge_page; offset += 64 * MiB)
        visit(offset);
    visit(huge_page - page);
}

void fill_samples(char* memory)
{
    sample([&](size_t offset) { fill(memory + offset, page, offset); });
}

void check_samples(const char* memory)
{
    sample([&](size_t offset) { HOLDS(memory + offset, page, offset); });
}

} // namespace

CASE(linux_reads_and_writes_a_huge_page_and_a_child_gets_a_copy)
{
    char* memory = map_huge(of_that_size);
    fill_samples(memory);
    const Pipe pipe;
    EQ(write(pipe.writer, memory + 128 * MiB, page), page);
    EQ(read(pipe.reader, memory + 301 * MiB, page), page);
    HOLDS(memory + 301 * MiB, page, 128 * MiB);
    EXITS(spawn([&] {
              check_samples(memory);
              memset(memory, 1, page);
          }),
          0);
    check_samples(memory);
}

CASE(a_mapping_of_huge_pages_gets_them_or_fails)
{
    const long before = number_in("/proc/meminfo", "MemFree:");
    FAILS(mmap(nullptr, 3 * GiB, read_write, anonymous | of_that_size, -1, 0), ENOMEM);
    WITHIN(number_in("/proc/meminfo", "MemFree:"), before - 8 * KiB, before + 8 * KiB);
}

// It comes last, because the small pages that it frees are soon in use, and then keep the run broken.
CASE(a_huge_page_can_be_cut_protected_and_moved)
{
    char* memory = map_huge();
    sample([&](size_t offset) { IS_ZERO(memory + offset, page); });
    fill_samples(memory);
    OK(mprotect(memory + page, page, PROT_READ));
    EQ(write_fault(memory + page), SIGSEGV);
    OK(mprotect(memory + page, page, read_write));
    char* moved = OK(static_cast<char*>(
        mremap(memory, huge_page, huge_page, MREMAP_MAYMOVE | MREMAP_FIXED, map(huge_page, PROT_NONE))));
    EQ(read_fault(memory + 500 * MiB), SIGSEGV);
    OK(munmap(moved + page, page));
    EQ(read_fault(moved + page), SIGSEGV);
    check_samples(moved);
}

#include "test/machine/hardware/memory.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <cstring>
#include <span>

#include "test/machine/hardware/scheduler.h"

namespace sim {
namespace {

struct Page {
    Stamp taken, written;
    PhysAddr writer;
    bool is_free, is_bad;
};

constexpr uint64_t records_base = memory_base - (uint64_t{1} << 40);

Stamp last_stamp;
size_t free_count;

std::span<Page> pages(PhysAddr start, size_t size = page_size)
{
    return {reinterpret_cast<Page*>(records_base) + raw(start) / page_size, size / page_size};
}

} // namespace

Stamp stamp() { return ++last_stamp; }

void map_for_host(uint64_t start, size_t size)
{
    if (mmap(reinterpret_cast<void*>(start), size, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
        fail("the host has no room for the machine's memory");
}

void install_memory()
{
    map_for_host(memory_base, memory_size);
    map_for_host(records_base, memory_size / page_size * sizeof(Page));
}

void mark_taken(PhysAddr start, size_t size)
{
    const Stamp now = stamp();
    for (Page& page : pages(start, size)) {
        if (page.is_bad || (!page.is_free && start >= partition_start))
            fail(page.is_bad ? "a bad frame is given out" : "a frame is given out twice");
        page = {.taken = now, .written = 0, .writer = {}, .is_free = false, .is_bad = false};
    }
    free_count -= start >= partition_start ? size / page_size : 0;
    __asan_unpoison_memory_region(bytes_at(start), size);
}

void mark_free(PhysAddr start, size_t size)
{
    for (Page& page : pages(start, size)) {
        if (page.is_free)
            fail("a frame is freed twice");
        page.is_free = true;
    }
    free_count += start >= partition_start ? size / page_size : 0;
    __asan_poison_memory_region(bytes_at(start), size);
}

void mark_bad(PhysAddr page)
{
    free_count += !is_free(page); // It will never come back, and that is no leak.
    pages(page)[0].is_bad = true;
}

bool is_free(PhysAddr page) { return pages(page)[0].is_free; }
[[gnu::no_sanitize_address]] bool is_wiped(PhysAddr free_page)
{
    const auto* const words = reinterpret_cast<const volatile uint64_t*>(memory_base + raw(free_page));
    uint64_t any = 0;
    for (size_t word = 0; word < page_size / sizeof any; word++)
        any |= words[word];
    return any == 0;
}

bool is_bad(PhysAddr page) { return pages(page)[0].is_bad; }
size_t free_pages_of_partition() { return free_count; }

void check_owner(PhysAddr address, Stamp since, const char* who)
{
    if (const Page& page = pages(address)[0]; page.is_free || page.taken > since)
        fail(std::string(who) + " reaches a frame that has been freed");
}

void check_privacy(PhysAddr address, Stamp since, PhysAddr space, bool writes)
{
    Page& page = pages(address)[0];
    if (address >= partition_start && page.written > since && page.writer != space)
        fail("a program reaches a frame that another has written since");
    if (writes) {
        page.written = stamp();
        page.writer = space;
    }
}

// The host makes large pages of zeros sooner than we could write them.
void zero(void* start, size_t size)
{
    step();
    if (may_zero_free_pages && __asan_address_is_poisoned(start))
        madvise(start, size, MADV_DONTNEED);
    else if (size < large_page_size || __asan_region_is_poisoned(start, size))
        std::memset(start, 0, size);
    else
        madvise(start, size, MADV_DONTNEED);
}

} // namespace sim

// Linux rounds a mapping of huge pages up, and refuses to cut one inside a page.
#include "test/guest/behaviour/support.h"

#include <bit>
#include <glob.h>
#include <sys/shm.h>

namespace {

constexpr size_t asked = 3 * MiB, rounded = 2 * large_page;

char* map_huge_file()
{
    const int file = OK(memfd_create("huge", MFD_HUGETLB | of_2_mib));
    OK(ftruncate(file, rounded));
    return map(asked, read_write, MAP_SHARED, file);
}

// Linux must read what the program has there.
void check_seen_alike(char* byte, char value)
{
    static const Pipe pipe;
    *byte = value;
    OK(write(pipe.writer, byte, 1));
    EQ(pipe.receive(), value);
}

void check_whole_and_alone(char* memory)
{
    EQ(reinterpret_cast<uintptr_t>(memory) % large_page, 0);
    for (char round = 1; round <= 64; round++)
        check_seen_alike(map(64 * KiB), round);
    check_seen_alike(memory + rounded - 1, 100);
    FAILS(mmap(memory + asked, page, read_write, anonymous | MAP_FIXED_NOREPLACE, -1, 0), EEXIST);
}

void check_is_one_page(char* memory, size_t size)
{
    EQ(reinterpret_cast<uintptr_t>(memory) % size, 0);
    FAILS(mmap(memory + size - page, page, read_write, anonymous | MAP_FIXED_NOREPLACE, -1, 0), EEXIST);
    FAILS(munmap(memory, page), EINVAL);
    OK(munmap(memory, size));
}

} // namespace

CASE(a_huge_files_mapping_is_rounded_up)
{
    char* memory = map_huge_file();
    check_whole_and_alone(memory);
    FAILS(munmap(memory, asked), EINVAL);
    FAILS(mmap(memory + asked, page, read_write, anonymous | MAP_FIXED, -1, 0), EINVAL);
    check_seen_alike(memory + asked, 101);
    OK(munmap(memory, rounded));
    check_seen_alike(map_at(memory + asked, page), 102);
}

CASE(a_huge_segment_is_rounded_up)
{
    const int id = OK(shmget(IPC_PRIVATE, asked, SHM_HUGETLB | of_2_mib | 0600));
    char* memory = static_cast<char*>(shmat(id, nullptr, 0));
    OK(shmctl(id, IPC_RMID, nullptr));
    check_whole_and_alone(OK(memory));
    OK(shmdt(memory));
    check_seen_alike(map_at(memory + asked, page), 102);
}

CASE(a_huge_mapping_moves_in_whole_pages)
{
    char* memory = map_huge_file();
    char* target = map_aligned(rounded);
    memory[rounded - 1] = 7;
    FAILS(mremap(memory, rounded, 2 * rounded, MREMAP_MAYMOVE), EINVAL);
    EQ(mremap(memory, asked, asked, MREMAP_MAYMOVE | MREMAP_FIXED, target), target);
    EQ(target[rounded - 1], 7);
    check_whole_and_alone(target);
}

// None of them is touched, so Linux needs no pool.
CASE(each_size_of_huge_page_rounds_a_mapping)
{
    constexpr int unreserved = MAP_ANONYMOUS | MAP_HUGETLB | MAP_NORESERVE;
    check_is_one_page(map(1, read_write, MAP_SHARED | unreserved),
                      number_in("/proc/meminfo", "Hugepagesize:") * KiB);
    glob_t pools;
    EQ(glob("/sys/kernel/mm/hugepages/hugepages-*kB", 0, nullptr, &pools), 0);
    for (char** pool = pools.gl_pathv; *pool; pool++) {
        const size_t size = atol(strrchr(*pool, '-') + 1) * KiB;
        const int of_size = std::countr_zero(size) << MAP_HUGE_SHIFT;
        check_is_one_page(map(1, read_write, MAP_SHARED | unreserved | of_size), size);
        const int file = OK(memfd_create("huge", MFD_HUGETLB | of_size));
        check_is_one_page(map(1, PROT_READ, MAP_SHARED | MAP_NORESERVE, file), size);
        const int id = OK(shmget(IPC_PRIVATE, 1, SHM_HUGETLB | SHM_NORESERVE | of_size | 0600));
        char* const segment = static_cast<char*>(shmat(id, nullptr, 0));
        OK(shmctl(id, IPC_RMID, nullptr));
        check_is_one_page(OK(segment), size);
        if (size < NAGI_HUGE_PAGE_SIZE) // The LWK backs its largest pages at once.
            check_is_one_page(map(1, read_write, MAP_PRIVATE | unreserved | of_size), size);
    }
}

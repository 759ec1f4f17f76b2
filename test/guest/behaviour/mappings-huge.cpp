// Linux rounds a mapping of huge pages up, and refuses to cut one inside a page.
#include "test/guest/behaviour/support.h"

#include <sys/shm.h>

namespace {

constexpr size_t asked = 3 * MiB, rounded = 2 * large_page;

char* map_huge_file()
{
    const int file = OK(memfd_create("huge", MFD_HUGETLB));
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
    const int id = OK(shmget(IPC_PRIVATE, asked, SHM_HUGETLB | 0600));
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

// Mappings of files and devices. They say most when $TMPDIR is on a disk.
#include "test/guest/behaviour/support.h"

#include <dlfcn.h>

namespace {

constexpr size_t size = 512 * KiB;

// Drops what it can of the page cache first, so that the bytes come from the disk.
void check_stored(int file, uint64_t seed)
{
    OK(fsync(file));
    EQ(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED), 0);
    char* buffer = map(size);
    EQ(pread(file, buffer, size, 0), size);
    HOLDS(buffer, size, seed);
    OK(munmap(buffer, size));
}

void overwrite(int file, uint64_t seed)
{
    char* buffer = map(size);
    fill(buffer, size, seed);
    EQ(pwrite(file, buffer, size, 0), size);
    OK(munmap(buffer, size));
}

} // namespace

CASE(shared_mapping_and_file_agree)
{
    const int file = make_file("data", size, 1);
    char* memory = map(size, read_write, MAP_SHARED, file);
    HOLDS(memory, size, 1);
    HOLDS(map(page, PROT_READ, MAP_SHARED, file, 5 * page), page, 1 + 5 * page);
    fill(memory, size, 2);
    check_stored(file, 2);
    overwrite(file, 3);
    OK(close(file));
    OK(unlink("data"));
    HOLDS(memory, size, 3);
}

CASE(private_mapping_keeps_its_writes)
{
    const int file = make_file("data", size, 1);
    char* memory = map(size, read_write, MAP_PRIVATE, file);
    HOLDS(memory, size, 1);
    fill(memory + page, page, 900);
    check_stored(file, 1);
    overwrite(file, 2);
    HOLDS(memory, page, 2);
    HOLDS(memory + page, page, 900);
    HOLDS(memory + 2 * page, size - 2 * page, 2 + 2 * page);
    OK(madvise(memory, size, MADV_DONTNEED));
    HOLDS(memory, size, 2);
}

CASE(private_mapping_is_copied_by_fork)
{
    char* memory = map(size, read_write, MAP_PRIVATE, make_file("data", size, 1));
    fill(memory, size, 2);
    const Pipe changed;
    const pid_t child = spawn([&] {
        changed.receive();
        HOLDS(memory, size, 2);
        fill(memory, size, 4);
    });
    fill(memory, size, 3);
    changed.send();
    EXITS(child, 0);
    HOLDS(memory, size, 3);
}

CASE(writes_after_writeback_reach_the_disk)
{
    const int file = make_file("data", size, 0);
    for (int round = 1; round <= rounds(); round += 2) {
        char* memory = map(size, read_write, MAP_SHARED, file);
        fill(memory, size, 999);
        OK(msync(memory, size, MS_SYNC));
        fill(memory, size, round);
        OK(munmap(memory, size));
        check_stored(file, round);
    }
}

CASE(writes_before_death_reach_the_disk)
{
    const int file = make_file("data", size, 0);
    const pid_t child = spawn([&] {
        fill(map(size, read_write, MAP_SHARED, file), size, 6);
        raise(SIGKILL);
    });
    DIES(child, SIGKILL);
    check_stored(file, 6);
}

CASE(no_write_is_lost_to_writeback_or_reclaim)
{
    const int file = make_file("data", size, 0);
    char* memory = map(size, read_write, MAP_SHARED, file);
    Counter stop = 0;
    uint64_t seed = 0;
    const pthread_t writer = start([&] {
        while (!stop) {
            HOLDS(memory, size, seed);
            fill(memory, size, ++seed);
        }
    });
    for (int round = 0; round < rounds(); round++) {
        OK(fdatasync(file));
        OK(madvise(memory, size, MADV_PAGEOUT));
        posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    }
    stop = 1;
    join(writer);
    OK(munmap(memory, size));
    check_stored(file, seed);
}

CASE(past_the_end_of_the_file_is_sigbus)
{
    write_file("short", "abc");
    const int file = OK(open("short", O_RDWR));
    for (int sharing : {MAP_PRIVATE, MAP_SHARED}) {
        char* memory = map(2 * page, read_write, sharing, file);
        SAME_TEXT(memory, "abc");
        IS_ZERO(memory + 8, page - 8);
        EQ(read_fault(memory + page + 3), SIGBUS);
        EQ(last_signal.si_code, BUS_ADRERR);
        EQ(last_signal.si_addr, memory + page + 3);
        FAILS(write(Pipe().writer, memory + page, 1), EFAULT);
    }
}

CASE(truncation_takes_pages_away)
{
    for (int sharing : {MAP_PRIVATE, MAP_SHARED}) {
        const int file = make_file("data", size, 1);
        char* memory = map(size, read_write, sharing, file);
        fill(memory, size, 2);
        OK(ftruncate(file, page));
        HOLDS(memory, page, 2);
        EQ(read_fault(memory + page), SIGBUS);
        OK(ftruncate(file, size));
        IS_ZERO(memory + page, size - page);
    }
}

CASE(truncation_reaches_a_read_only_private_mapping)
{
    const int file = make_file("data", size, 1);
    char* memory = map(size, PROT_READ, MAP_PRIVATE, file);
    HOLDS(memory, size, 1);
    OK(ftruncate(file, 0));
    EQ(read_fault(memory), SIGBUS);
    overwrite(file, 2);
    HOLDS(memory, size, 2);
}

CASE(punched_holes_read_as_zero)
{
    const int file = make_file("data", size, 1);
    char* memory = map(size, read_write, MAP_SHARED, file);
    fill(memory, size, 2);
    OK(fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, page, page));
    OK(madvise(memory + 2 * page, page, MADV_REMOVE));
    HOLDS(memory, page, 2);
    IS_ZERO(memory + page, 2 * page);
    OK(madvise(memory, size, MADV_DONTNEED));
    HOLDS(memory + 3 * page, page, 2 + 3 * page);
}

CASE(msync_checks_its_range)
{
    char* memory = map_aligned(2 * page);
    map_at(memory, page, read_write, MAP_SHARED, make_file("data", page, 1));
    touch(memory, 2 * page);
    for (int flags : {MS_SYNC, MS_ASYNC, MS_SYNC | MS_INVALIDATE})
        OK(msync(memory, 2 * page, flags));
    FAILS(msync(memory, 3 * page, MS_SYNC), ENOMEM);
    FAILS(msync(memory + 1, page, MS_SYNC), EINVAL);
    FAILS(msync(memory + page, page, MS_SYNC | MS_ASYNC), EINVAL);
}

CASE(bad_file_mappings_are_refused)
{
    const int file = make_file("data", page, 1);
    FAILS(mmap(nullptr, page, PROT_READ, MAP_PRIVATE, 999, 0), EBADF);
    FAILS(syscall(SYS_mmap, 0, page, PROT_READ, MAP_PRIVATE, file, 1), EINVAL);
    FAILS(mmap(nullptr, page, PROT_READ, MAP_PRIVATE, Pipe().reader, 0), ENODEV);
    FAILS(mmap(nullptr, page, PROT_READ, MAP_PRIVATE, OK(open("data", O_WRONLY)), 0), EACCES);
    FAILS(mmap(nullptr, page, PROT_READ, MAP_SHARED_VALIDATE | MAP_SYNC, file, 0), EOPNOTSUPP);
    char* memory = map(page);
    fill(memory, page, 5);
    FAILS(mmap(memory, page, PROT_READ, MAP_PRIVATE | MAP_FIXED, 999, 0), EBADF);
    HOLDS(memory, page, 5);
}

CASE(a_read_only_file_cannot_be_written_through_a_mapping)
{
    const int writable = make_file("data", size, 1);
    const int file = OK(open("data", O_RDONLY));
    FAILS(mmap(nullptr, size, read_write, MAP_SHARED, file, 0), EACCES);
    char* memory = map(size, PROT_READ, MAP_SHARED, file);
    HOLDS(memory, size, 1);
    FAILS(mprotect(memory, size, read_write), EACCES);
    EQ(write_fault(memory), SIGSEGV);
    char* copy = map(size, PROT_READ, MAP_PRIVATE, file);
    HOLDS(copy, size, 1);
    OK(mprotect(copy, size, read_write));
    fill(copy, size, 2);
    HOLDS(memory, size, 1);
    check_stored(writable, 1);
}

CASE(rights_and_holes_inside_a_file_mapping)
{
    char* memory = map(size, read_write, MAP_SHARED, make_file("data", size, 1));
    fill(memory, size, 2);
    OK(mprotect(memory + page, page, PROT_READ));
    OK(mprotect(memory + 2 * page, page, PROT_NONE));
    OK(munmap(memory + 3 * page, page));
    EQ(write_fault(memory + page), SIGSEGV);
    EQ(read_fault(memory + 2 * page), SIGSEGV);
    EQ(read_fault(memory + 3 * page), SIGSEGV);
    EQ(fault_of([](void* code) { reinterpret_cast<void (*)()>(code)(); }, memory), SIGSEGV);
    OK(mprotect(memory, 3 * page, read_write));
    EQ(write_fault(memory + 2 * page), 0);
    HOLDS(memory, 3 * page, 2);
    HOLDS(memory + 4 * page, size - 4 * page, 2 + 4 * page);
}

CASE(file_and_anonymous_memory_take_turns_at_one_address)
{
    const int file = make_file("data", size, 1);
    const int copy = make_file("copy", size, 0);
    char* memory = map(size);
    for (int round = 0; round < rounds(); round += 2) {
        HOLDS(map_at(memory, size, PROT_READ, MAP_SHARED, file), size, 1);
        EQ(pwrite(copy, memory, size, 0), size);
        IS_ZERO(map_at(memory, size), size);
        EQ(pread(copy, memory, size, 0), size);
        HOLDS(memory, size, 1);
    }
}

CASE(mremap_grows_moves_and_doubles_a_file_mapping)
{
    const int file = make_file("data", size, 1);
    char* memory = map(2 * page, read_write, MAP_SHARED, file);
    HOLDS(memory, page, 1);
    char* moved = static_cast<char*>(OK(mremap(memory, page, size, MREMAP_MAYMOVE)));
    EQ(read_fault(memory), SIGSEGV);
    HOLDS(moved, size, 1);
    void* twin = OK(mremap(moved, 0, size, MREMAP_MAYMOVE));
    fill(twin, size, 2);
    HOLDS(moved, size, 2);
    check_stored(file, 2);
}

CASE(dev_zero_maps_as_zeros)
{
    const int zero = OK(open("/dev/zero", O_RDWR));
    for (int sharing : {MAP_PRIVATE, MAP_SHARED}) {
        char* memory = map(size, read_write, sharing, zero);
        IS_ZERO(memory, size);
        fill(memory, size, 1);
        EXITS(spawn([&] { fill(memory, size, 2); }), 0);
        HOLDS(memory, size, sharing == MAP_SHARED ? 2 : 1);
    }
}

CASE(libraries_load_and_unload)
{
    for (int round = 0; round < rounds(); round += 2) {
        void* library = dlopen("libm.so.6", RTLD_NOW);
        CHECK(library);
        EQ(reinterpret_cast<double (*)(double)>(dlsym(library, "sqrt"))(49), 7);
        EQ(dlclose(library), 0);
    }
}

CASE(shared_memory_is_allocated_about_as_far_as_it_is_touched)
{
    constexpr size_t size = 8 * MiB, touched = 3 * MiB;
    char* const sparse = map(size, read_write, MAP_SHARED | MAP_ANONYMOUS);
    for (size_t offset = 0; offset < size; offset += 32 * page)
        touch(sparse + offset, 4 * page);
    EQ(resident_pages(sparse, size), size / page / 8);

    const int file = OK(memfd_create("", 0));
    OK(ftruncate(file, size));
    char* const dense = map(size, read_write, MAP_SHARED, file);
    fill(dense, touched, 1);
    WITHIN(resident_pages(dense, size), touched / page, (touched + touched / 16) / page);
    EXITS(spawn([&] {
              HOLDS(dense, touched, 1);
              fill(dense, touched, 2);
          }),
          0);
    HOLDS(dense, touched, 2);

    OK(ftruncate(file, touched));
    EQ(read_fault(dense + touched), SIGBUS);
    OK(ftruncate(file, touched + page));
    EQ(dense[touched], 0);
    EQ(read_fault(dense + touched + page), SIGBUS);
}

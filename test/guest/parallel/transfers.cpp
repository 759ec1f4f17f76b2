// What Linux does for one large read or write, and so what mcexec --parallel-io must do.
#include "test/guest/behaviour/support.h"
#include "test/guest/parallel/nodes.h"

#include "ihk/abi/job.h"

#include <dirent.h>
#include <sys/mount.h>
#include <sys/time.h>
#include <sys/uio.h>

namespace {

constexpr size_t size = 5 * MiB, stripe = 512 * KiB;
constexpr uint64_t seed = 0x1000'0000'0000, other_seed = 0x2000'0000'0000;
static_assert(size - 2 * stripe >= NAGI_SMALLEST_SPLIT, "or the cases would miss the helpers");

char* striped(uint64_t pattern)
{
    char* buffer = map_striped(size, stripe);
    fill(buffer, size, pattern);
    return buffer;
}

int new_file(int flags = 0) { return OK(open("file", O_RDWR | O_CREAT | flags, 0644)); }
off_t position(int file) { return OK(lseek(file, 0, SEEK_CUR)); }

struct stat status_of(int file)
{
    struct stat status;
    OK(fstat(file, &status));
    return status;
}

// Through a mapping, so that no read is trusted.
const char* content_of(int file) { return map(status_of(file).st_size, PROT_READ, MAP_SHARED, file); }

int file_on_disk_of(size_t room)
{
    OK(unshare(CLONE_NEWNS));
    OK(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr));
    OK(mount("small", "/mnt", "tmpfs", 0, text("size=%zu", room)));
    return OK(open("/mnt/file", O_RDWR | O_CREAT, 0644));
}

int entries_in(const char* path)
{
    DIR* folder = opendir(path);
    int count = 0;
    while (const dirent* entry = readdir(folder))
        count += entry->d_name[0] != '.';
    OK(closedir(folder));
    return count;
}

void check_records_are_whole(int flags)
{
    constexpr int writers = 2, each = 2;
    const int file = new_file(flags);
    in_threads(writers, [&](int writer) {
        const char* buffer = striped(writer ? other_seed : seed);
        const int own = flags & O_APPEND ? new_file(flags) : file;
        for (int record = 0; record < each; record++)
            EQ(write(own, buffer, size), size);
    });
    EQ(status_of(file).st_size, size * writers * each);
    const char* record = content_of(file);
    int from_first = 0;
    for (int index = 0; index < writers * each; index++, record += size) {
        const bool is_first = memcmp(record, &seed, sizeof seed) == 0;
        HOLDS(record, size, is_first ? seed : other_seed);
        from_first += is_first;
    }
    EQ(from_first, each);
}

} // namespace

CASE(odd_sizes_and_offsets_arrive_intact)
{
    const int file = new_file();
    const char* from = striped(seed);
    EQ(write(file, "abc", 3), 3);
    for (int round = 0; round < 2; round++) { // It grows the file, and then overwrites it.
        OK(lseek(file, 3, SEEK_SET));
        EQ(write(file, from + 5 + round, size - 12), size - 12);
        EQ(position(file), size - 9);
        EQ(status_of(file).st_size, size - 9);
        EQ(memcmp(content_of(file) + 3, from + 5 + round, size - 12), 0);
    }
    char* to = map_striped(size, stripe);
    OK(lseek(file, 3, SEEK_SET));
    EQ(read(file, to + 9, size - 20), size - 20);
    EQ(position(file), size - 17);
    EQ(memcmp(to + 9, from + 6, size - 20), 0);
    CHECK(to[8] == 0 && to[size - 11] == 0);
}

CASE(an_offset_leaves_the_position_alone)
{
    const int file = new_file();
    char* buffer = striped(seed);
    EQ(pwrite(file, buffer, size, page), size);
    HOLDS(content_of(file) + page, size, seed);
    EQ(pread(file, buffer, size - 8, page + 8), size - 8);
    HOLDS(buffer, size - 8, seed + 8);
    EQ(position(file), 0);
    FAILS(pwrite(file, buffer, size, -1), EINVAL);
    FAILS(pread(file, buffer, size, INT64_MAX - 1), EINVAL);
}

CASE(vectors_keep_their_order)
{
    const int file = new_file();
    char* buffer = striped(seed);
    const iovec swapped[] = {{buffer + size / 2, size / 2}, {nullptr, 0}, {buffer, size / 2}};
    EQ(writev(file, swapped, 3), size);
    EQ(pwritev2(file, swapped, 3, -1, 0), size);
    EQ(pwritev2(file, swapped, 3, 0, RWF_APPEND), size);
    EQ(position(file), 2 * size);
    for (size_t copy = 0; copy < 3; copy++) {
        HOLDS(content_of(file) + copy * size, size / 2, seed + size / 2);
        HOLDS(content_of(file) + copy * size + size / 2, size / 2, seed);
    }
    memset(buffer, 0, size);
    EQ(preadv(file, swapped, 3, size), size);
    HOLDS(buffer, size, seed);
    FAILS(syscall(SYS_writev, file, swapped, UIO_MAXIOV + 1), EINVAL);
    FAILS(syscall(SYS_writev, file, buffer + size, 2), EFAULT);
}

CASE(the_later_of_two_overlapping_buffers_wins)
{
    const int file = make_file("file", 2 * size, seed);
    char* buffer = map_striped(size, stripe);
    const iovec twice[] = {{buffer, size}, {buffer + 8, size - 8}};
    EQ(readv(file, twice, 2), 2 * size - 8);
    HOLDS(buffer + 8, size - 8, seed + size);
}

CASE(a_read_stops_at_the_end_of_the_file)
{
    constexpr size_t length = size - stripe - 1000;
    const int file = make_file("file", length, seed);
    char* buffer = striped(other_seed);
    EQ(read(file, buffer, size), length);
    HOLDS(buffer, length, seed);
    HOLDS(buffer + length, size - length, other_seed + length);
    EQ(read(file, buffer, size), 0);
    EQ(position(file), length);
}

CASE(a_full_disk_takes_what_fits)
{
    const size_t room = size / 2 + 3 * page;
    const int file = file_on_disk_of(room);
    const char* buffer = striped(seed);
    EQ(write(file, buffer, size), room);
    FAILS(write(file, buffer, size), ENOSPC);
    EQ(position(file), room);
    EQ(status_of(file).st_size, room);
    HOLDS(content_of(file), room, seed);
}

CASE(a_full_disk_fills_a_hole_from_its_start)
{
    const size_t room = size / 2 + 3 * page;
    const int file = file_on_disk_of(room);
    OK(ftruncate(file, size));
    EQ(write(file, striped(seed), size), room);
    EQ(lseek(file, 0, SEEK_HOLE), room);
    FAILS(lseek(file, room, SEEK_DATA), ENXIO);
}

CASE(the_size_limit_cuts_one_write_and_signals_the_next)
{
    constexpr size_t limit = size - stripe;
    const int file = make_file("file", size, other_seed);
    const char* buffer = striped(seed);
    count_signal(SIGXFSZ);
    set_limit(RLIMIT_FSIZE, limit);
    EQ(write(file, buffer, size), limit);
    EQ(caught[SIGXFSZ], 0);
    FAILS(write(file, buffer, size), EFBIG);
    EQ(caught[SIGXFSZ], 1);
    HOLDS(content_of(file), limit, seed);
    HOLDS(content_of(file) + limit, size - limit, other_seed + limit);
}

CASE(a_bad_page_ends_the_copy)
{
    constexpr size_t good = 5 * stripe;
    const int file = make_file("file", size, other_seed);
    char* buffer = striped(seed);
    OK(mprotect(buffer + good, page, PROT_NONE));
    EQ(write(file, buffer, size), good);
    HOLDS(content_of(file) + good, size - good, other_seed + good);
    FAILS(write(file, buffer + good, size - good), EFAULT);

    OK(mprotect(buffer + good, page, PROT_READ));
    EQ(pread(file, buffer, size, 0), good);
    HOLDS(buffer, size, seed);
}

CASE(a_descriptor_gives_only_its_own_rights)
{
    char* buffer = striped(seed);
    make_file("file", size, other_seed);
    FAILS(write(OK(open("file", O_RDONLY)), buffer, size), EBADF);
    FAILS(read(OK(open("file", O_WRONLY)), buffer, size), EBADF);
    FAILS(read(OK(open("file", O_PATH)), buffer, size), EBADF);
    FAILS(read(-1, buffer, size), EBADF);
    const int sealed = OK(memfd_create("sealed", MFD_ALLOW_SEALING));
    OK(fcntl(sealed, F_ADD_SEALS, F_SEAL_WRITE));
    FAILS(write(sealed, buffer, size), EPERM);
}

// Root's write would leave the bit.
CASE(a_users_write_clears_set_user_id)
{
    const int file = make_file("file", size, other_seed);
    OK(fchmod(file, 04777));
    const char* buffer = striped(seed);
    EQ(pwrite(file, buffer, size, 0), size);
    EQ(status_of(file).st_mode & 07777, 04777);
    drop_privileges();
    EQ(pwrite(file, buffer, size, 0), size);
    EQ(status_of(file).st_mode & 07777, 0777);
}

CASE(appended_records_stay_whole) { check_records_are_whole(O_APPEND); }
CASE(records_at_a_shared_position_stay_whole) { check_records_are_whole(0); }

CASE(a_handled_signal_cuts_nothing_short)
{
    const int file = new_file();
    char* buffer = striped(seed);
    count_signal(SIGALRM);
    const itimerval often{{0, 5000}, {0, 5000}};
    OK(setitimer(ITIMER_REAL, &often, nullptr));
    while (caught[SIGALRM] < 10) {
        EQ(pwrite(file, buffer, size, 0), size);
        EQ(pread(file, buffer, size, 0), size);
    }
    HOLDS(buffer, size, seed);
}

CASE(a_killed_writer_leaves_no_gap)
{
    const int file = new_file();
    const pid_t writer = spawn([&] {
        const char* buffer = striped(seed);
        for (int record = 0; record < 8; record++)
            EQ(write(file, buffer, size), size);
        idle();
    });
    AWAIT(status_of(file).st_size > 0);
    OK(kill(writer, SIGKILL));
    DIES(writer, SIGKILL);
    const size_t length = status_of(file).st_size;
    for (size_t offset = 0; offset < length; offset += size)
        HOLDS(content_of(file) + offset, length - offset < size ? length - offset : size, seed);
}

CASE(the_process_gains_no_thread_child_or_descriptor)
{
    const int file = new_file(), descriptors = entries_in("/proc/self/fd");
    static Counter writes;
    const auto write_for_ever = [](int file, const char* buffer) {
        for (;; writes++)
            EQ(pwrite(file, buffer, size, 0), size);
    };
    leave_running(write_for_ever, file, striped(seed));
    while (writes < 4) {
        EQ(entries_in("/proc/self/task"), 2);
        EQ(entries_in("/proc/self/fd"), descriptors);
        FAILS(waitpid(-1, nullptr, WNOHANG | __WALL), ECHILD);
    }
}

CASE(the_bytes_count_as_the_callers)
{
    const int file = new_file();
    const char* buffer = striped(seed);
    const long before = number_in("/proc/self/io", "wchar:");
    EQ(write(file, buffer, size), size);
    EQ(number_in("/proc/self/io", "wchar:") - before, size);
}

CASE(direct_io_keeps_its_rules)
{
    const int file = new_file(O_DIRECT);
    const char* buffer = striped(seed);
    FAILS(write(file, buffer, size - 1), EINVAL);
    EQ(write(file, buffer, size), size);
    HOLDS(content_of(file), size, seed);
}

// Leaves in the file what two threads have computed, each on the memory that it touched first.
ROLE(results)
{
    constexpr size_t half = 8 * MiB;
    char* field = map(2 * half);
    in_threads(2, [&](int thread) {
        pin(cpu_at(thread));
        fill(field + thread * half, half, thread ? other_seed : seed);
    });
    const int file = OK(open(args[0], O_RDWR | O_CREAT | O_EXCL, 0644));
    EQ(write(file, field, 2 * half), 2 * half);
    dprintf(1, "%.0f\n", percent_copied_locally(file, field, 2 * half));
}

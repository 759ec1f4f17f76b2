// Calls that move data see the memory that the program sees, and every descriptor is the program's.
#include "test/guest/behaviour/support.h"

#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>

namespace {

constexpr size_t size = 256 * KiB;

int open_descriptors()
{
    int count = 0;
    for (int file = 0; file < 1024; file++)
        count += fcntl(file, F_GETFD) != -1;
    return count;
}

} // namespace

CASE(read_obeys_the_rights_of_its_buffer)
{
    const int file = make_file("data", size, 1);
    char* buffer = map(size);
    EQ(pread(file, buffer, size, 0), size);
    fill(buffer, size, 2);
    OK(mprotect(buffer, size, PROT_READ));
    FAILS(pread(file, buffer, size, 0), EFAULT);
    EQ(pwrite(make_file("copy", 0, 0), buffer, size, 0), size);
    FAILS(pread(file, buffer, size, 0), EFAULT);
    HOLDS(buffer, size, 2);
    OK(mprotect(buffer, size, PROT_NONE));
    FAILS(pwrite(file, buffer, size, 0), EFAULT);
    OK(mprotect(buffer, size, read_write));
    EQ(pread(file, buffer, size, 0), size);
    HOLDS(buffer, size, 1);
}

CASE(memory_that_was_read_only_can_be_read_into)
{
    const int file = make_file("data", size, 1);
    char* buffer = map(size, PROT_READ);
    EQ(pwrite(make_file("copy", 0, 0), buffer, size, 0), size);
    FAILS(pread(file, buffer, size, 0), EFAULT);
    EQ(pread(file, map_at(buffer, size), size, 0), size);
    HOLDS(buffer, size, 1);
}

CASE(calls_see_new_memory_at_an_old_address)
{
    const int file = make_file("data", size, 0);
    char* stored = map(size, PROT_READ, MAP_SHARED, file);
    char* buffer = map(size);
    for (int round = 1; round <= rounds(); round++) {
        fill(map_at(buffer, size), size, round);
        EQ(pwrite(file, buffer, size, 0), size);
        HOLDS(stored, size, round);
        OK(munmap(buffer, size));
        FAILS(pread(file, buffer, size, 0), EFAULT);
    }
}

CASE(calls_follow_mremap_and_dontneed)
{
    const int file = make_file("data", size, 1);
    char* stored = map(size, PROT_READ, MAP_SHARED, file);
    char* buffer = map(size);
    char* target = map(size);
    EQ(pread(file, buffer, size, 0), size);
    EQ(pread(file, target, size, 0), size);
    fill(buffer, size, 2);
    OK(mremap(buffer, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, target));
    FAILS(pread(file, buffer, size, 0), EFAULT);
    EQ(pwrite(file, target, size, 0), size);
    HOLDS(stored, size, 2);
    OK(madvise(target, size, MADV_DONTNEED));
    EQ(pwrite(file, target, size, 0), size);
    IS_ZERO(stored, size);
}

CASE(read_stops_at_the_end_of_its_buffer)
{
    const int file = make_file("data", size, 1);
    char* buffer = map_aligned(3 * page);
    EQ(pread(file, buffer, size, 0), 3 * page);
    HOLDS(buffer, 3 * page, 1);
}

// Only the second of each pair finds that Linux has seen the pages.
CASE(large_writes_to_tmpfs_take_what_the_buffer_holds)
{
    constexpr size_t offset = 24, size = MiB + 4000;
    const int file = OK(memfd_create("large", 0));
    char *const buffer = map(2 * MiB), *const back = map(2 * MiB);
    for (const uint64_t seed : {1, 2}) {
        fill(buffer + offset, size, seed);
        EQ(write(file, buffer + offset, size), size);
        EQ(pread(file, back, 2 * MiB, (seed - 1) * size), size);
        HOLDS(back, size, seed);
    }
    OK(mprotect(buffer + MiB / 2, page, PROT_NONE));
    for (int round = 0; round < 2; round++)
        WITHIN(pwrite(file, buffer, MiB, 0), -1, MiB / 2);
    EQ(lseek(file, 0, SEEK_CUR), 2 * size);
}

CASE(read_after_fork_fills_one_process_only)
{
    const int file = make_file("data", size, 1);
    char* used = map(size);
    char* unused = map(size);
    EQ(pread(file, used, size, 0), size);
    fill(used, size, 2);
    fill(unused, size, 2);
    const Pipe parent_has_read;
    const pid_t child = spawn([&] {
        parent_has_read.receive();
        for (char* buffer : {used, unused}) {
            HOLDS(buffer, size, 2);
            EQ(pread(file, buffer, size - 8, 8), size - 8);
            HOLDS(buffer, size - 8, 9);
        }
    });
    for (char* buffer : {used, unused})
        EQ(pread(file, buffer, size / 2, 0), size / 2);
    parent_has_read.send();
    EXITS(child, 0);
    for (char* buffer : {used, unused}) {
        HOLDS(buffer, size / 2, 1);
        HOLDS(buffer + size / 2, size / 2, 2 + size / 2);
    }
}

CASE(io_on_fresh_pages_beside_a_thread_that_maps)
{
    const int file = make_file("data", size, 1);
    in_threads(3, [&](int index) {
        for (int round = 0; round < 4 * rounds(); round++) {
            char* buffer = map(size, read_write, anonymous | (round % 2 ? MAP_NORESERVE : 0));
            if (index)
                EQ(pread(file, buffer, size, 0), size);
            else
                map_at(buffer, size, PROT_READ, MAP_PRIVATE, file);
            HOLDS(buffer, size, 1);
            OK(munmap(buffer, size));
        }
    });
}

CASE(a_buffer_is_replaced_under_a_running_read)
{
    const int file = make_file("data", size, 1);
    char* buffer = map(size);
    static Counter reads;
    const auto read_for_ever = [](int file, char* buffer) {
        for (;; reads++)
            CHECK(pread(file, buffer, size, 0) > 0 || errno == EFAULT);
    };
    leave_running(read_for_ever, file, buffer);
    AWAIT(reads);
    for (int round = 0; round < 4 * rounds(); round++) {
        map_at(buffer, size);
        char* bystander = map(size);
        sched_yield();
        IS_ZERO(bystander, size);
        OK(munmap(bystander, size));
    }
}

CASE(spliced_pages_outlive_their_mapping)
{
    const Pipe pipe;
    const iovec gift = {map(8 * page), 8 * page};
    fill(gift.iov_base, gift.iov_len, 1);
    EQ(vmsplice(pipe.writer, &gift, 1, 0), gift.iov_len);
    OK(munmap(gift.iov_base, gift.iov_len));
    fill(map(size), size, 2);
    char* buffer = map(8 * page);
    EQ(read(pipe.reader, buffer, 8 * page), 8 * page);
    HOLDS(buffer, 8 * page, 1);
}

CASE(tcp_carries_a_large_buffer)
{
    const int listener = OK(socket(AF_INET, SOCK_STREAM, 0));
    sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    auto* name = reinterpret_cast<sockaddr*>(&address);
    socklen_t length = sizeof address;
    OK(bind(listener, name, length));
    OK(listen(listener, 1));
    OK(getsockname(listener, name, &length));
    char* buffer = map(4 * MiB);
    const pid_t sender = spawn([&] {
        const int line = OK(socket(AF_INET, SOCK_STREAM, 0));
        OK(connect(line, name, length));
        fill(buffer, 4 * MiB, 1);
        EQ(send(line, buffer, 4 * MiB, 0), 4 * MiB);
    });
    EQ(recv(OK(accept(listener, nullptr, nullptr)), buffer, 4 * MiB, MSG_WAITALL), 4 * MiB);
    HOLDS(buffer, 4 * MiB, 1);
    EXITS(sender, 0);
}

CASE(ioctl_fills_in_its_argument)
{
    const Pipe pipe;
    pipe.send();
    int* waiting = reinterpret_cast<int*>(map(page, read_write, anonymous | MAP_NORESERVE));
    OK(ioctl(pipe.reader, FIONREAD, waiting));
    EQ(*waiting, 1);
}

CASE(paths_at_bad_addresses)
{
    char* path = map_aligned(page);
    memset(path, 'a', page);
    FAILS(syscall(SYS_openat, AT_FDCWD, 8, O_RDONLY), EFAULT);
    FAILS(open(path + page - 5, O_RDONLY), EFAULT);
    FAILS(open(path, O_RDONLY), ENAMETOOLONG);
    FAILS(readlink(path + page, path, page), EFAULT);
    FAILS(readlink("/proc/self/exe", path + page, page), EFAULT);
    FAILS(syscall(SYS_readlinkat, AT_FDCWD, 8, path, page), EFAULT);
    FAILS(syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", 8, page), EFAULT);
    OK(open(strcpy(path + page - 2, "/"), O_RDONLY));
}

ROLE(count_descriptors) { EQ(open_descriptors(), 3); }

CASE(every_descriptor_is_the_programs)
{
    set_limit(RLIMIT_NOFILE, 1024);
    OK(close_range(3, ~0U, 0));
    EQ(open_descriptors(), 3);
    for (int file = 3; file < 1024; file++)
        EQ(dup(1), file);
    FAILS(dup(1), EMFILE);
    touch(map(MiB, read_write, MAP_SHARED | MAP_ANONYMOUS), MiB);
    in_threads(1, [](int) {});
    EXITS(spawn([] {}), 0);
    OK(close_range(3, ~0U, 0));
    exec_role("count_descriptors");
}

CASE(locks_survive_mapping_and_go_with_the_process)
{
    const int file = make_file("data", page, 1);
    OK(lockf(file, F_LOCK, 0));
    HOLDS(map(page, PROT_READ, MAP_SHARED, file), page, 1);
    EXITS(spawn([&] { FAILS(lockf(file, F_TLOCK, 0), EAGAIN); }), 0);
    OK(lockf(file, F_ULOCK, 0));
    EXITS(spawn([&] { OK(lockf(file, F_TLOCK, 0)); }), 0);
    OK(lockf(file, F_TLOCK, 0));
}

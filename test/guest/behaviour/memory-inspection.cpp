// What debuggers, checkpointers and profilers learn of a process's memory.
#include "test/guest/behaviour/support.h"

#include <linux/aio_abi.h>
#include <linux/openat2.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

namespace {

constexpr uint64_t present = 1UL << 63, exclusive = 1UL << 56, soft_dirty = 1UL << 55;
constexpr uint64_t once_written = cpu::has_soft_dirty_bits ? soft_dirty : 0;

uint64_t pagemap_of(const void* address, const char* process = "self")
{
    uint64_t entry = 0;
    const int file = OK(open(text("/proc/%s/pagemap", process), O_RDONLY));
    OK(lseek(file, reinterpret_cast<long>(address) / page * sizeof entry, SEEK_SET));
    EQ(read(file, &entry, sizeof entry), sizeof entry);
    close(file);
    return entry & (present | exclusive | soft_dirty);
}

char* map_small_pages(size_t size)
{
    char* memory = map_aligned(size);
    OK(madvise(memory, size, MADV_NOHUGEPAGE));
    return memory;
}

long place_in_pagemap(const void* address)
{
    return reinterpret_cast<long>(address) / page * sizeof(uint64_t);
}

// Asks about a page that no system call has used. The child of a fork asks about its parent's.
void check_tells_presence(int pagemap, const char* touched)
{
    uint64_t entry = 0;
    EQ(pread(pagemap, &entry, sizeof entry, place_in_pagemap(touched)), sizeof entry);
    EQ(entry & present, present);
}

char* touched_page()
{
    char* memory = map_small_pages(page);
    touch(memory, page);
    return memory;
}

long field_of(const char* memory, const char* name)
{
    return atol(
        after(strstr(read_file("/proc/self/smaps"), text("\n%lx-", reinterpret_cast<long>(memory))), name));
}

struct Query {
    uint64_t size = sizeof(Query), flags, address, start, end, rights, page_size, offset, inode;
    uint32_t major, minor, name_size, build_id_size;
    char *name, *build_id;
};

int query_maps(Query& query)
{
    return ioctl(OK(open("/proc/self/maps", O_RDONLY)), _IOWR('f', 17, Query), &query);
}

} // namespace

CASE(pagemap_follows_touch_and_sharing)
{
    char* memory = map_small_pages(4 * page);
    memory[0] = 1;
    EQ(memory[page], 0);
    EQ(pagemap_of(memory), present | exclusive | once_written);
    EQ(pagemap_of(memory + page) & ~soft_dirty, present);
    EQ(pagemap_of(memory + 2 * page) & ~soft_dirty, 0);
    const pid_t child = spawn(idle);
    EQ(pagemap_of(memory, text("%d", child)) & ~soft_dirty, present);
    OK(kill(child, SIGKILL));
    OK(munmap(memory, page));
    EQ(pagemap_of(memory), 0);
    EQ(pagemap_of(reinterpret_cast<void*>(pagemap_of)) & present, present);
}

CASE(soft_dirty_bits_show_every_kind_of_write)
{
    char* memory = map_small_pages(4 * page);
    const int file = make_file("data", page, 1);
    touch(memory, 4 * page);
    EQ(pread(file, memory + page, 8, 0), 8);
    write_file("/proc/self/clear_refs", "4");
    for (size_t at = 0; at < 4 * page; at += page)
        EQ(pagemap_of(memory + at) & soft_dirty, 0);
    memory[0] = 2;
    EQ(pread(file, memory + page, 8, 8), 8);
    EQ(memory[3 * page + 1], 0);
    EQ(pagemap_of(memory) & pagemap_of(memory + page) & soft_dirty, once_written);
    EQ(pagemap_of(memory + 3 * page) & soft_dirty, 0);
}

CASE(pagemap_is_read_through_vectors)
{
    char* memory = map_small_pages(4 * page);
    touch(memory, page);
    touch(memory + 2 * page, 2 * page);
    const int file = OK(open("/proc/self/pagemap", O_RDONLY));
    const long place = place_in_pagemap(memory);
    uint64_t first[2], second[2];
    const iovec buffers[] = {{first, sizeof first}, {second, 0}, {second, sizeof second}};
    const auto check = [&](long result) {
        EQ(result, sizeof first + sizeof second);
        EQ(first[0] & second[0] & second[1] & present, present);
        EQ(first[1] & present, 0);
    };
    check(preadv(file, buffers, 3, place));
    check(preadv2(file, buffers, 3, place, 0));
    OK(lseek(file, place, SEEK_SET));
    check(readv(file, buffers, 3));
    OK(lseek(file, place, SEEK_SET));
    check(preadv2(file, buffers, 3, -1, 0));
}

CASE(clear_refs_is_written_through_vectors)
{
    char* memory = map_small_pages(page);
    const open_how how{.flags = O_WRONLY};
    const int file = OK(syscall(SYS_openat2, AT_FDCWD, "/proc/self/clear_refs", &how, sizeof how));
    char orders[] = "14";
    const iovec buffers[] = {{orders, 1}, {orders + 1, 1}};
    for (const bool has_flags : {false, true}) {
        touch(memory, page);
        EQ(pagemap_of(memory) & soft_dirty, once_written);
        EQ(has_flags ? pwritev2(file, buffers, 2, -1, 0) : writev(file, buffers, 2), 2);
        EQ(field_of(memory, "Referenced:"), 0);
        EQ(pagemap_of(memory) & soft_dirty, 0);
    }
}

ROLE(check_inherited_pagemap) { check_tells_presence(40, reinterpret_cast<char*>(atol(args[0]))); }

CASE(pagemap_stays_true_under_every_number)
{
    const char* memory = touched_page();
    const int file = OK(open("/proc/self/pagemap", O_RDONLY));
    const int self = OK(syscall(SYS_pidfd_open, getpid(), 0));
    set_limit(RLIMIT_NOFILE, 2048);
    const long copies[] = {OK(dup(file)),
                           OK(dup2(file, 40)),
                           OK(dup3(file, 41, O_CLOEXEC)),
                           OK(fcntl(file, F_DUPFD, 100)),
                           OK(fcntl(file, F_DUPFD_CLOEXEC, 2000)),
                           OK(syscall(SYS_pidfd_getfd, self, file, 0))};
    OK(close(file));
    EQ(write(OK(dup2(OK(open("/dev/null", O_WRONLY)), 2001)), "", 1), 1);
    for (const long copy : copies)
        check_tells_presence(copy, memory);
    EXITS(spawn([&] {
              check_tells_presence(40, memory);
              exec_role("check_inherited_pagemap", text("%ld", reinterpret_cast<long>(memory)));
          }),
          0);
}

CASE(a_number_that_pagemap_had_serves_another_file)
{
    char* memory = touched_page();
    const int data = make_file("data", page, 7);
    const int file = OK(open("/proc/self/pagemap", O_RDONLY));
    char* buffer = map(page);
    const auto reuse = [&] {
        OK(dup2(data, file));
        EQ(pread(file, buffer, page, 0), page);
        HOLDS(buffer, page, 7);
    };
    reuse();
    OK(close(file));
    EQ(open("/proc/self/pagemap", O_RDONLY), file);
    join(start([&] {
        OK(unshare(CLONE_FILES));
        reuse();
    }));
    check_tells_presence(file, memory);
}

CASE(references_can_be_cleared)
{
    char* memory = map_small_pages(MiB);
    fill(memory, MiB, 1);
    EQ(field_of(memory, "Referenced:"), 1024);
    write_file("/proc/self/clear_refs", "1");
    EQ(field_of(memory, "Referenced:"), 0);
    EXITS(spawn([&] { HOLDS(memory, MiB, 1); }), 0);
    HOLDS(memory, MiB / 2, 1);
    WITHIN(field_of(memory, "Referenced:"), 1, 512);
}

CASE(proc_mem_passes_over_rights_where_linux_lets_it)
{
    const int process = OK(open("/proc/self/mem", O_RDWR));
    char byte = 0;
    const bool may_force =
        pread(process, &byte, 1,
              reinterpret_cast<long>(map(page, PROT_NONE, MAP_PRIVATE, make_file("data", page, 0)))) == 1;
    char* memory = map(3 * page);
    const long address = reinterpret_cast<long>(memory);
    fill(memory, 2 * page, 1);
    const pid_t sharer = spawn([&] {
        nap(100 * millisecond);
        HOLDS(memory, 2 * page, 1);
    });
    OK(mprotect(memory, 3 * page, PROT_NONE));
    char* copy = map(3 * page);
    EQ(pread(process, copy, 3 * page, address), may_force ? 3 * page : -1);
    OK(mprotect(memory, 3 * page, PROT_READ));
    EQ(pwrite(process, "ab", 2, address + 2 * page - 1), may_force ? 2 : -1);
    if (may_force) {
        HOLDS(copy, 2 * page, 1);
        IS_ZERO(copy + 2 * page, page);
        SAME_TEXT(memory + 2 * page - 1, "ab");
    }
    EQ(write_fault(memory + page), SIGSEGV);
    EXITS(sharer, 0);
}

CASE(the_command_line_can_lie_anywhere)
{
    char* title = strcpy(map(page), "worker-7");
    const auto at = reinterpret_cast<uint64_t>(title), heap = reinterpret_cast<uint64_t>(sbrk(0));
    prctl_mm_map layout = {at, at + 1, at, at, heap, heap, at, at, at + 9, at + 9, at + 9, nullptr, 0, -1U};
    OK(prctl(PR_SET_MM, PR_SET_MM_MAP, &layout, sizeof layout, 0));
    SAME_TEXT(read_file("/proc/self/cmdline"), "worker-7");
    EXITS(spawn([] { SAME_TEXT(read_file("/proc/self/cmdline"), "worker-7"); }), 0);
}

CASE(maps_answers_queries_where_linux_does)
{
    char name[200] = "";
    char* memory = map(3 * page);
    OK(mprotect(memory + page, page, PROT_READ | PROT_EXEC));
    Query query = {.address = reinterpret_cast<uint64_t>(memory + page + 1)};
    if (!linux_is_at_least(6, 11))
        return FAILS(query_maps(query), ENOTTY);
    OK(query_maps(query));
    EQ(query.start, memory + page);
    EQ(query.end, memory + 2 * page);
    EQ(query.rights, PROT_READ | PROT_EXEC);

    constexpr uint64_t or_next = 0x10, with_file = 0x20;
    query = {.address = reinterpret_cast<uint64_t>(name), .name_size = sizeof name, .name = name};
    OK(query_maps(query));
    SAME_TEXT(name, "[stack]");
    query = {.flags = or_next | with_file | PROT_EXEC, .name_size = sizeof name, .name = name};
    OK(query_maps(query));
    SAME_TEXT(name, own_path);
    query = {.address = page};
    FAILS(query_maps(query), ENOENT);
    query = {.flags = 1 << 20};
    FAILS(query_maps(query), EINVAL);
}

CASE(what_linux_maps_by_itself_is_a_mapping_like_any)
{
    auto* vdso = reinterpret_cast<void*>(getauxval(AT_SYSINFO_EHDR));
    aio_context_t context = 0;
    OK(syscall(SYS_io_setup, 8, &context));
    auto* ring = reinterpret_cast<char*>(context);
    OK(mlock(vdso, page));
    OK(msync(vdso, page, MS_ASYNC));
    OK(madvise(ring, page, MADV_DONTFORK));
    OK(msync(ring, page, MS_ASYNC));
    OK(mprotect(ring, page, PROT_READ));
    EQ(write_fault(ring), SIGSEGV);
    OK(munmap(ring, page));
    EQ(read_fault(ring), SIGSEGV);
    FAILS(msync(ring, page, MS_ASYNC), ENOMEM);
}

CASE(the_filter_keeps_anonymous_memory_out_of_a_core_file)
{
    const auto size_of_core = [](const char* filter) {
        DIES(spawn([&] {
                 set_limit(RLIMIT_CORE, RLIM_INFINITY);
                 touch(map(8 * MiB), 8 * MiB);
                 write_file("/proc/self/coredump_filter", filter);
                 abort();
             }),
             SIGABRT);
        struct stat core;
        OK(stat("core", &core));
        OK(unlink("core"));
        return core.st_size;
    };
    WITHIN(size_of_core("0"), 1, 2 * MiB);
    AT_LEAST(size_of_core("1"), 8 * MiB);
}

CASE(the_oom_score_follows_size_and_adjustment)
{
    const long before = number_in("/proc/self/oom_score", "");
    touch(map(64 * MiB), 64 * MiB);
    const long after = number_in("/proc/self/oom_score", "");
    WITHIN(before, 666, 700);
    AT_LEAST(after, before + 5);
    write_file("/proc/self/oom_score_adj", "300");
    WITHIN(number_in("/proc/self/oom_score", ""), after + 198, after + 202);
}

CASE(the_peak_can_be_reset)
{
    char* memory = map(64 * MiB);
    touch(memory, 64 * MiB);
    OK(munmap(memory, 64 * MiB));
    AT_LEAST(number_in("/proc/self/status", "VmHWM:"), 60 * KiB);
    write_file("/proc/self/clear_refs", "5");
    WITHIN(number_in("/proc/self/status", "VmHWM:"), 1, 32 * KiB);
}

// The LWK must ask Linux what lies there, and may hold no lock meanwhile that a fault needs.
CASE(the_highest_page_can_be_advised_beside_a_thread_that_faults)
{
    pin(cpu_at(0));
    Counter done;
    const pthread_t faulter = start([&] {
        for (; !done; sched_yield())
            EQ(read_fault(nullptr), SIGSEGV);
    });
    for (int round = 0; round < 50; round++)
        madvise(reinterpret_cast<void*>((1UL << 47) - 2 * page), page, MADV_NORMAL);
    done = 1;
    join(faulter);
}

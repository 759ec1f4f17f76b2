// Seals and names of mappings, and advice from outside.
#include "test/guest/behaviour/support.h"

#include <iterator>
#include <linux/filter.h>
#include <linux/mman.h>
#include <linux/seccomp.h>
#include <sys/uio.h>

namespace {

long seal(void* memory, size_t size, long flags = 0) { return syscall(462, memory, size, flags); }

long advise(pid_t process, std::initializer_list<iovec> ranges, int advice)
{
    return syscall(SYS_process_madvise, OK(syscall(SYS_pidfd_open, process, 0)), ranges.begin(),
                   ranges.size(), advice, 0);
}

} // namespace

CASE(a_sealed_mapping_cannot_be_changed)
{
    if (!linux_is_at_least(6, 10))
        return FAILS(seal(map(page), page), ENOSYS);
    const int file = make_file("data", 2 * page, 1);
    for (char* memory : {map_aligned(2 * page), map(2 * page, read_write, MAP_SHARED, file)}) {
        fill(memory, page, 1);
        OK(mprotect(memory, page, PROT_READ));
        OK(seal(memory, page));
        FAILS(munmap(memory, page), EPERM);
        FAILS(mprotect(memory, page, read_write), EPERM);
        FAILS(mmap(memory, page, read_write, anonymous | MAP_FIXED, -1, 0), EPERM);
        FAILS(mmap(memory, page, read_write, MAP_SHARED | MAP_FIXED, file, page), EPERM);
        FAILS(mremap(memory, page, 2 * page, MREMAP_MAYMOVE), EPERM);
        FAILS(mremap(map(page), page, page, MREMAP_MAYMOVE | MREMAP_FIXED, memory), EPERM);
        EXITS(spawn([&] { FAILS(munmap(memory, page), EPERM); }), 0);
        OK(munmap(memory + page, page));
        FAILS(seal(memory, 2 * page), ENOMEM);
        FAILS(seal(memory, page, 1), EINVAL);
        HOLDS(memory, page, 1);
    }
    char* constant = map(page, PROT_READ);
    OK(seal(constant, page));
    FAILS(madvise(constant, page, MADV_DONTNEED), EPERM);
}

// Debian builds Linux without names. mcexec.t has it claim them, with the role below.
CASE(anonymous_memory_takes_names_where_linux_has_them)
{
    const auto name = [](void* memory, size_t size, const char* text) {
        return prctl(PR_SET_VMA, PR_SET_VMA_ANON_NAME, memory, size, text);
    };
    char* memory = map_aligned(3 * page);
    if (name(nullptr, 0, nullptr) != 0)
        return FAILS(name(memory, page, "arena"), EINVAL);
    for (int count = 0; count < 300; count++)
        OK(name(memory + count % 2 * page, page, text("arena %d", count)));
    EXITS(spawn([] {
              CONTAINS(read_file("/proc/self/maps"), " [anon:arena 298]\n");
              CONTAINS(read_file("/proc/self/maps"), " [anon:arena 299]\n");
          }),
          0);
    FAILS(name(memory, 4 * page, nullptr), ENOMEM);
    CHECK(!strstr(read_file("/proc/self/maps"), "arena"));
}

ROLE(claim_names)
{
    sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 3),
                           BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_SET_VMA, 0, 1),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const sock_fprog program{std::size(steps), steps};
    OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
    OK(prctl(PR_SET_VMA, PR_SET_VMA_ANON_NAME, 0, 0, 0));
    OK(execvp(args[0], args));
}

CASE(advice_reaches_a_process_through_its_descriptor)
{
    need_root();
    char* memory = map_aligned(4 * page);
    char* file = map(page, PROT_READ, MAP_PRIVATE, make_file("data", page, 2));
    fill(memory, 4 * page, 1);
    const pid_t child = spawn(idle);
    for (const pid_t process : {getpid(), child}) {
        EQ(advise(process, {{memory, 2 * page}, {file, page}}, MADV_COLD), 3 * page);
        EQ(advise(process, {{memory, page}, {memory + 4 * page, page}}, MADV_PAGEOUT), page);
        FAILS(advise(process, {{memory + 4 * page, page}}, MADV_COLD), ENOMEM);
        FAILS(advise(process, {{memory + 1, page}}, MADV_COLD), EINVAL);
    }
    FAILS(advise(child, {{memory, page}}, MADV_DONTNEED), EINVAL);
    HOLDS(memory, 4 * page, 1);
}

CASE(small_pages_collapse_into_a_large_one)
{
    char* memory = map_aligned(large_page);
    OK(madvise(memory, large_page, MADV_NOHUGEPAGE));
    fill(memory, 8 * page, 1);
    EQ(pwrite(make_file("data", 0, 0), memory, page, 0), page);
    const long before = number_in("/proc/self/smaps_rollup", "AnonHugePages:");
    OK(madvise(memory, large_page, MADV_HUGEPAGE));
    OK(madvise(memory, large_page, MADV_COLLAPSE));
    EQ(number_in("/proc/self/smaps_rollup", "AnonHugePages:") - before, large_page / KiB);
    HOLDS(memory, 8 * page, 1);
    IS_ZERO(memory + 8 * page, large_page - 8 * page);
}

CASE(the_pages_of_a_shared_file_can_be_put_in_another_order)
{
    char* memory = map(2 * page, read_write, MAP_SHARED, make_file("data", 2 * page, 0));
    HOLDS(memory, 2 * page, 0);
    OK(remap_file_pages(memory, page, 0, 1, 0));
    HOLDS(memory, page, page);
    FAILS(remap_file_pages(map(page), page, 0, 0, 0), EINVAL);
}

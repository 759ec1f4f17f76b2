// userfaultfd, on private and on shared memory.
#include "test/guest/behaviour/support.h"

#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>

namespace {

uint64_t number_of(const void* address) { return reinterpret_cast<uint64_t>(address); }

class Watcher {
public:
    explicit Watcher(uint64_t features = 0, int flags = 0) : file(OK(syscall(SYS_userfaultfd, flags)))
    {
        uffdio_api api{UFFD_API, features};
        OK(ioctl(file, UFFDIO_API, &api));
    }

    int watch(void* memory, size_t size, uint64_t mode = UFFDIO_REGISTER_MODE_MISSING) const
    {
        uffdio_register wish{{number_of(memory), size}, mode};
        return ioctl(file, UFFDIO_REGISTER, &wish);
    }

    int supply(uint64_t address, uint64_t seed) const
    {
        char* source = map(page);
        fill(source, page, seed);
        uffdio_copy copy{address, number_of(source), page};
        return ioctl(file, UFFDIO_COPY, &copy);
    }

    void guard(void* memory, size_t size, uint64_t mode) const
    {
        uffdio_writeprotect wish{{number_of(memory), size}, mode};
        OK(ioctl(file, UFFDIO_WRITEPROTECT, &wish));
    }

    uffd_msg next(int event) const
    {
        uffd_msg message;
        EQ(read(file, &message, sizeof message), sizeof message);
        EQ(message.event, event);
        return message;
    }

    const int file;
};

} // namespace

CASE(a_watcher_supplies_missing_pages_to_loads_and_calls)
{
    need_root();
    const Watcher watcher(UFFD_FEATURE_THREAD_ID);
    const int file = make_file("data", 0, 0);
    for (char* memory : {map_aligned(4 * MiB), map(4 * MiB, read_write, MAP_SHARED | MAP_ANONYMOUS)}) {
        OK(watcher.watch(memory, 4 * MiB));
        const pthread_t server = start([&] {
            for (size_t offset = 0; offset < 3 * page; offset += page) {
                const auto fault = watcher.next(UFFD_EVENT_PAGEFAULT).arg.pagefault;
                EQ(fault.address, memory + offset);
                EQ(fault.feat.ptid, getpid());
                EQ(fault.flags, offset == 2 * page ? UFFD_PAGEFAULT_FLAG_WRITE : 0);
                OK(watcher.supply(fault.address, offset));
            }
        });
        HOLDS(memory, page, 0);
        EQ(pwrite(file, memory + page, page, 0), page);
        EQ(pread(file, memory + 2 * page, 8, 0), 8);
        join(server);
        HOLDS(memory + 2 * page, 8, page);
        FAILS(watcher.supply(number_of(memory), 0), EEXIST);
    }
}

CASE(a_watcher_is_asked_before_a_guarded_page_changes)
{
    need_root();
    const Watcher watcher;
    char* memory = map_aligned(large_page);
    const int file = make_file("data", page, 9);
    fill(memory, large_page, 1);
    EQ(pread(file, memory + page, page, 0), page);
    OK(watcher.watch(memory, large_page, UFFDIO_REGISTER_MODE_WP));
    watcher.guard(memory, large_page, UFFDIO_WRITEPROTECT_MODE_WP);
    const pthread_t server = start([&] {
        for (const auto& [start, seed] : {std::pair(memory, 1), std::pair(memory + page, 9)}) {
            const auto fault = watcher.next(UFFD_EVENT_PAGEFAULT).arg.pagefault;
            EQ(fault.address, start);
            EQ(fault.flags, UFFD_PAGEFAULT_FLAG_WP | UFFD_PAGEFAULT_FLAG_WRITE);
            HOLDS(start, page, seed);
            watcher.guard(start, page, 0);
        }
    });
    memory[0] = 5;
    EQ(pread(file, memory + page, 8, 8), 8);
    join(server);
    HOLDS(memory + page, 8, 17);
}

// This is how MPI's libraries learn that memory which they have registered is gone.
CASE(a_watcher_hears_of_memory_that_goes_or_moves)
{
    const int file = make_file("data", 0, 0);
    drop_privileges();
    const Watcher watcher(UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP,
                          UFFD_USER_MODE_ONLY);
    char* memory = map_aligned(4 * page);
    char* target = map_aligned(page);
    fill(memory, 4 * page, 1);
    OK(watcher.watch(memory, 4 * page));
    const pthread_t listener = start([&] {
        EQ(watcher.next(UFFD_EVENT_UNMAP).arg.remove.end, memory + page);
        EQ(watcher.next(UFFD_EVENT_REMOVE).arg.remove.start, memory + page);
        EQ(watcher.next(UFFD_EVENT_REMAP).arg.remap.to, target);
        EQ(watcher.next(UFFD_EVENT_UNMAP).arg.remove.start, memory + 2 * page);
    });
    OK(munmap(memory, page));
    OK(madvise(memory + page, page, MADV_DONTNEED));
    OK(mremap(memory + 2 * page, page, page, MREMAP_MAYMOVE | MREMAP_FIXED, target));
    join(listener);
    HOLDS(target, page, 1 + 2 * page);
    FAILS(write(file, memory + page, 1), EFAULT);
}

CASE(a_watch_ends_with_its_descriptor)
{
    need_root();
    const Watcher watcher(0, O_NONBLOCK);
    char* memory = map_aligned(page);
    OK(watcher.watch(memory, page));
    FAILS(Watcher().watch(memory, page), EBUSY);
    const pthread_t reader = start([&] { IS_ZERO(memory, page); });
    pollfd readiness{watcher.file, POLLIN};
    EQ(poll(&readiness, 1, -1), 1);
    OK(close(watcher.file));
    join(reader);
}

CASE(a_thread_that_waits_for_a_page_takes_signals)
{
    need_root();
    char* memory = map_aligned(page);
    const pid_t child = spawn([&] {
        OK(Watcher().watch(memory, page));
        handle(SIGALRM, [](int) { _exit(3); });
        ualarm(20'000, 0);
        touch(memory, page);
    });
    EXITS(child, 3);
    OK(Watcher(UFFD_FEATURE_SIGBUS).watch(memory, page));
    EQ(read_fault(memory), SIGBUS);
}

// The owner has a userfaultfd, as a library has that must hear of unmaps.
#include "test/guest/attaching/owner.h"

#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

namespace {

constexpr uint64_t layout_events =
    UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP;

int watch(char* memory, size_t size, uint64_t mode, int flags, uint64_t features = 0)
{
    const int watcher = OK(syscall(SYS_userfaultfd, flags));
    uffdio_api api{UFFD_API, features};
    uffdio_register wish{{reinterpret_cast<uint64_t>(memory), size}, mode};
    OK(ioctl(watcher, UFFDIO_API, &api));
    OK(ioctl(watcher, UFFDIO_REGISTER, &wish));
    return watcher;
}

int watch_layout(char* memory, size_t size)
{
    return watch(memory, size, UFFDIO_REGISTER_MODE_WP, UFFD_USER_MODE_ONLY, layout_events);
}

uffd_msg next_event(int watcher, int wanted)
{
    uffd_msg message;
    EQ(read(watcher, &message, sizeof message), sizeof message);
    EQ(message.event, wanted);
    return message;
}

void guard(int watcher, char* memory, uint64_t mode)
{
    uffdio_writeprotect wish{{reinterpret_cast<uint64_t>(memory), page}, mode};
    OK(ioctl(watcher, UFFDIO_WRITEPROTECT, &wish));
}

} // namespace

CASE(watched_memory_can_be_attached_copied_and_pinned)
{
    const Owner owner;
    char* memory = owner.run([] { return map_aligned(4 * MiB); });
    const int watcher = owner.run([=] { return watch_layout(memory, 4 * MiB); });
    char *seen = owner.attach(memory, 4 * MiB), *copy = map(page);
    fill(seen, 4 * MiB, 1);
    const iovec local{copy, page}, remote{memory + page, page};
    EQ(process_vm_readv(owner.pid, &local, 1, &remote, 1, 0), page);
    HOLDS(copy, page, 1 + page);

    const Pipe* pin = owner.run([=] {
        const Pipe* pipe = new (malloc(sizeof(Pipe))) Pipe;
        EQ(vmsplice(pipe->writer, &remote, 1, 0), page);
        return pipe;
    });
    fill(seen + page, page, 2);
    owner.run([=] {
        const pthread_t reader = start([=] {
            EQ(next_event(watcher, UFFD_EVENT_REMOVE).arg.remove.start, memory);
            EQ(next_event(watcher, UFFD_EVENT_UNMAP).arg.remove.start, memory + page);
            EQ(next_event(watcher, UFFD_EVENT_REMAP).arg.remap.from, memory + 3 * MiB);
            next_event(watcher, UFFD_EVENT_UNMAP);
        });
        char* elsewhere = map(MiB);
        OK(madvise(memory, page, MADV_DONTNEED));
        OK(munmap(memory + page, page));
        OK(mremap(memory + 3 * MiB, MiB, MiB, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere));
        join(reader);
        EQ(read(pin->reader, elsewhere, page), page);
        HOLDS(elsewhere, page, 2);
    });
    IS_ZERO(seen, page);
    NO_READ(seen + page);
    NO_READ(seen + 3 * MiB);
}

CASE(watching_the_layout_keeps_large_pages)
{
    for (const int kind : {anonymous, anonymous | MAP_NORESERVE}) {
        const long large_before = number_in("/proc/self/smaps_rollup", "AnonHugePages:");
        char* memory = map_at(map_aligned(4 * MiB), 4 * MiB, read_write, kind);
        watch_layout(memory, 4 * MiB);
        touch(memory, 4 * MiB);
        AT_LEAST(number_in("/proc/self/smaps_rollup", "AnonHugePages:") - large_before, 4 * KiB);
    }
}

CASE(a_guarded_page_makes_the_attacher_wait)
{
    const Owner owner;
    char *memory = owner.map_filled(2 * page, 1), *seen = owner.attach(memory, 2 * page);
    fill(seen, 2 * page, 2);
    const int watcher = owner.run([=] { return watch(memory, 2 * page, UFFDIO_REGISTER_MODE_WP, 0); });
    owner.run([=] { guard(watcher, memory + page, UFFDIO_WRITEPROTECT_MODE_WP); });
    owner.start_running([=] {
        EQ(next_event(watcher, UFFD_EVENT_PAGEFAULT).arg.pagefault.address, memory + page);
        HOLDS(memory, page, 3);
        HOLDS(memory + page, page, 2 + page);
        guard(watcher, memory + page, 0);
    });
    fill(seen, 2 * page, 3);
    owner.result();
    owner.run([=] { HOLDS(memory, 2 * page, 3); });
}

CASE(an_attacher_that_waits_for_a_page_holds_no_lock_and_can_be_killed)
{
    const Owner owner;
    char* memory = owner.run([] { return map(2 * page); });
    const int watcher = owner.run([=] { return watch(memory, 2 * page, UFFDIO_REGISTER_MODE_MISSING, 0); });
    const auto await_fault = [&] { owner.run([=] { next_event(watcher, UFFD_EVENT_PAGEFAULT); }); };
    char* seen = owner.attach(memory, page);
    const pthread_t reader = start([=] { HOLDS(seen, page, 1); });
    await_fault();
    OK(munmap(map(page, read_write, MAP_SHARED | MAP_ANONYMOUS), page));
    owner.run([=] {
        char* source = map(page);
        fill(source, page, 1);
        uffdio_copy copy{reinterpret_cast<uint64_t>(memory), reinterpret_cast<uint64_t>(source), page};
        OK(ioctl(watcher, UFFDIO_COPY, &copy));
    });
    join(reader);

    const pid_t child = spawn([&] { read_fault(attach(OK(get(owner.segment)), memory + page, page)); });
    await_fault();
    OK(kill(child, SIGKILL));
    DIES(child, SIGKILL);
}

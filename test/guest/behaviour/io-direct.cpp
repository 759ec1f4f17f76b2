// I/O for which Linux pins the program's pages: O_DIRECT, libaio and io_uring.
#include "test/guest/behaviour/support.h"

#include <libaio.h>
#include <liburing.h>
#include <string_view>
#include <sys/utsname.h>

namespace {

constexpr size_t size = MiB;

int direct_file(uint64_t seed)
{
    OK(close(make_file("data", size, seed)));
    const int file = open("data", O_RDWR | O_DIRECT);
    if (file < 0 && errno == EINVAL)
        skip("$TMPDIR has no O_DIRECT");
    return OK(file);
}

struct Ring {
    Ring()
    {
        const int result = io_uring_queue_init(8, &ring, 0);
        if (result == -EPERM)
            skip("io_uring is turned off");
        EQ(result, 0);
    }

    io_uring_sqe* next() { return io_uring_get_sqe(&ring); }

    int finish()
    {
        io_uring_cqe* done = nullptr;
        AT_LEAST(io_uring_submit(&ring), 0);
        EQ(io_uring_wait_cqe(&ring, &done), 0);
        const int result = done->res;
        io_uring_cqe_seen(&ring, done);
        return result;
    }

    io_uring ring;
};

} // namespace

CASE(direct_io_with_every_kind_of_memory)
{
    const int file = direct_file(0);
    char on_stack[size + most_page];
    char* const kinds[] = {map_aligned(4 * MiB) + large_page - 3 * page,
                           map(size, read_write, anonymous | MAP_NORESERVE),
                           map(size, read_write, MAP_SHARED | MAP_ANONYMOUS),
                           on_stack + (-reinterpret_cast<uintptr_t>(on_stack) & (page - 1))};
    uint64_t seed = 0;
    for (char* buffer : kinds) {
        EQ(pread(file, buffer, size, 0), size);
        HOLDS(buffer, size, seed);
        fill(buffer, size, ++seed);
        EQ(pwrite(file, buffer, size, 0), size);
    }
    FAILS(pread(file, map(size, PROT_READ), size, 0), EFAULT);
}

CASE(direct_reads_beside_fork)
{
    const int file = direct_file(1);
    char* buffer = map(size);
    Counter stop = 0;
    const pthread_t reader = start([&] {
        do {
            touch(buffer, size);
            EQ(pread(file, buffer, size, 0), size);
            HOLDS(buffer, size, 1);
        } while (!stop);
    });
    for (int round = 0; round < rounds(); round++)
        EXITS(spawn([&] { touch(buffer, size); }), 0);
    stop = 1;
    join(reader);
}

CASE(libaio_reads_in_parts)
{
    constexpr int parts = 8;
    const int file = direct_file(1);
    char* buffer = map(size);
    io_context_t context = nullptr;
    EQ(io_setup(parts, &context), 0);
    iocb requests[parts];
    for (int i = 0; i < parts; i++) {
        iocb* request = &requests[i];
        io_prep_pread(request, file, buffer + i * size / parts, size / parts, i * size / parts);
        EQ(io_submit(context, 1, &request), 1);
    }
    io_event events[parts];
    EQ(io_getevents(context, parts, parts, events, nullptr), parts);
    for (const io_event& event : events)
        EQ(event.res, size / parts);
    HOLDS(buffer, size, 1);
    timespec no_wait = {}; // With this, libaio looks at the ring that Linux mapped for it.
    EQ(io_getevents(context, 0, 1, events, &no_wait), 0);
    EQ(io_destroy(context), 0);
}

CASE(io_uring_reads_in_line_and_on_a_worker)
{
    const int file = make_file("data", size, 1);
    Ring ring;
    for (int flags : {0U, IOSQE_ASYNC}) {
        char* buffer = map(size, read_write, anonymous | MAP_NORESERVE);
        io_uring_sqe* request = ring.next();
        io_uring_prep_read(request, file, buffer, size, 0);
        request->flags = flags;
        EQ(ring.finish(), size);
        HOLDS(buffer, size, 1);
    }
}

CASE(io_uring_completes_while_the_program_spins)
{
    Ring ring;
    const Pipe pipe;
    char byte = 0;
    io_uring_prep_read(ring.next(), pipe.reader, &byte, 1, 0);
    EQ(io_uring_submit(&ring.ring), 1);
    const pthread_t sender = start([&] {
        nap();
        pipe.send('x');
    });
    while (!io_uring_cq_ready(&ring.ring)) {
    }
    EQ(ring.finish(), 1);
    EQ(byte, 'x');
    join(sender);
}

// Linux 6.1 takes no mapping of a file as a fixed buffer, and to it the LWK's memory is one.
static bool register_buffer(Ring& ring, const iovec& buffer)
{
    utsname system{};
    OK(uname(&system));
    const bool is_refused = on_lwk() && std::string_view(system.release).starts_with("6.1.");
    EQ(io_uring_register_buffers(&ring.ring, &buffer, 1), is_refused ? -EOPNOTSUPP : 0);
    return !is_refused;
}

CASE(registered_buffers_stay_the_programs_through_fork)
{
    const int file = make_file("data", size, 1);
    Ring ring;
    const iovec buffer = {map(size), size};
    if (!register_buffer(ring, buffer))
        return;
    const Pipe has_read;
    const pid_t child = spawn([&] {
        has_read.receive();
        IS_ZERO(buffer.iov_base, size);
    });
    fill(buffer.iov_base, size, 2);
    io_uring_prep_read_fixed(ring.next(), file, buffer.iov_base, size, 0, 0);
    EQ(ring.finish(), size);
    HOLDS(buffer.iov_base, size, 1);
    has_read.send();
    EXITS(child, 0);
}

CASE(registered_buffers_outlive_their_mapping)
{
    const int file = make_file("data", size, 1);
    Ring ring;
    const iovec buffer = {map(size), size};
    if (!register_buffer(ring, buffer))
        return;
    OK(munmap(buffer.iov_base, size));
    char* successor = map(8 * size, read_write, anonymous | MAP_POPULATE);
    io_uring_prep_read_fixed(ring.next(), file, buffer.iov_base, size, 0, 0);
    EQ(ring.finish(), size);
    IS_ZERO(successor, 8 * size);
}

CASE(io_uring_waits_under_a_temporary_mask)
{
    Ring ring;
    count_signal(SIGUSR1);
    block({SIGUSR1});
    raise(SIGUSR1);
    sigset_t none = set_of({});
    io_uring_cqe* done = nullptr;
    EQ(io_uring_wait_cqes(&ring.ring, &done, 1, nullptr, &none), -EINTR);
    EQ(caught[SIGUSR1], 1);
    CHECK(is_blocked(SIGUSR1));
}

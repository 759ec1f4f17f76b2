// Speaks to the driver as mcexec and its proxy do. These cases run on Linux, as an ordinary user.
#pragma once

#include "test/guest/safety/random.h"

#include <sys/ioctl.h>

#include "ihk/abi/job.h"
#include "nagi_build_id.h"

constexpr uint64_t lwk_memory = 64 * GiB, mark = 0x1234'5678;

inline int open_instance() { return OK(open("/dev/mcos0", O_RDWR)); }
inline int open_self() { return OK(open(own_path, O_RDONLY)); }

// Asks for one of two shares, which leaves the other to a neighbour.
inline nagi_job_request job_request()
{
    return {.build_id = NAGI_BUILD_ID, .shares = 2, .share = 1, .proxy_fd = open_self()};
}

inline nagi_bind_request bind_request() { return {.build_id = NAGI_BUILD_ID, .program_fd = open_self()}; }

inline int take_ticket(nagi_job_request request = job_request())
{
    const int instance = open_instance();
    int ticket = 0;
    AWAIT((ticket = ioctl(instance, NAGI_OPEN_JOB, &request)) >= 0 || errno != EBUSY);
    return OK(ticket);
}

// The window may cover the first thread's heap and storage, so whatever binds a ticket must live elsewhere,
// and wait until that thread has gone to sleep for good.
template <class Body> [[noreturn]] void above_the_window(Body body)
{
    (void)start([&body] { // This frame never ends.
        Body on_this_stack = body;
        AWAIT(atoi(read_file("/proc/self/syscall")) == SYS_ppoll);
        on_this_stack();
        _exit(0);
    });
    for (;;)
        cpu::call(SYS_ppoll, {});
}

// glibc's fork would look at the first thread's storage.
template <class Body> pid_t spawn_above_the_window(Body body)
{
    const pid_t child = OK(_Fork());
    if (!child) {
        body();
        _exit(0);
    }
    return child;
}

struct Proxy {
    explicit Proxy(int ticket) : ticket(ticket)
    {
        bound.first_exchange = reinterpret_cast<uint64_t>(exchange);
        OK(ioctl(ticket, NAGI_BIND, &bound));
        map_at(reinterpret_cast<void*>(bound.window_end), 16 * page); // For other threads' exchanges.
        exchange->head.slot = bound.slot;
    }

    long enter(uint32_t operation) const
    {
        exchange->head.operation = operation;
        const auto address = reinterpret_cast<uint64_t>(exchange);
        const uint64_t offset = address == bound.first_exchange ? 0 : address - bound.window_end;
        return syscall(SYS_msync, bound.gate + offset, 1, MS_SYNC);
    }

    long answer(long result) const
    {
        exchange->head.result = result;
        return enter(NAGI_GATE_SERVE);
    }

    // Gives the LWK's thread some memory. The answer NAGI_LOAD_START then starts it in our own code.
    void load(void (*code)(), uint64_t memory, size_t size) const
    {
        OK(enter(NAGI_GATE_ATTACH));
        EQ(exchange->request.operation, NAGI_LOAD);
        nagi_image& image = exchange->payload.image;
        image = {bound.window_end - GiB, 1, {{memory, memory + size, read_write}}};
        OK(answer(NAGI_LOAD_SEGMENTS));
        EQ(exchange->request.operation, NAGI_LOAD);
        image.copy = {reinterpret_cast<uint64_t>(code),
                      reinterpret_cast<uint64_t>(map(64 * KiB)) + 64 * KiB - cpu::pushed_by_a_call,
                      GiB,
                      0,
                      0,
                      1};
    }

    int ticket;
    nagi_bind_request bound = bind_request();
    nagi_exchange* exchange = reinterpret_cast<nagi_exchange*>(map(page));
};

inline void skip_to_death(const Proxy& proxy)
{
    while (proxy.exchange->request.operation == NAGI_DUMP_CORE)
        OK(proxy.answer(0));
    EQ(proxy.exchange->request.operation, NAGI_DIE_OF);
}

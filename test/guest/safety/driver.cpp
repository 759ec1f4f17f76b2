// The driver's requests, made wrongly or by the wrong process.
#include "test/guest/safety/driver.h"

#include "ihk/abi/admin.h"

namespace {

constexpr uintptr_t bad_pointers[] = {0, 8, 0xffff'8880'0010'0000, cpu::no_address};

// Runs on the LWK.
void mark_memory_then_call_then_fault()
{
    *reinterpret_cast<volatile uint64_t*>(lwk_memory) = mark;
    cpu::call(SYS_fsync, {mark});
    cpu::run_undefined_instruction();
}

Proxy start_honestly(int ticket)
{
    const Proxy proxy(ticket);
    proxy.load(mark_memory_then_call_then_fault, lwk_memory, page);
    OK(proxy.answer(NAGI_LOAD_START));
    if (proxy.exchange->request.operation == NAGI_SET_POLICY) // With several nodes.
        OK(proxy.answer(0));
    EQ(proxy.exchange->request.operation, NAGI_FORWARD);
    EQ(proxy.exchange->request.number, SYS_fsync);
    EQ(proxy.exchange->request.args[0], mark);
    EQ(*reinterpret_cast<uint64_t*>(lwk_memory), mark);
    return proxy;
}

void check_cannot_be_mapped(int file)
{
    for (off_t offset : {0L, long(page), long{lwk_memory}, 1L << 56})
        for (int sharing : {MAP_SHARED, MAP_PRIVATE})
            FAILS(mmap(nullptr, page, PROT_READ, sharing, file, offset), ENODEV);
}

} // namespace

CASE(administration_needs_the_capability)
{
    nagi_admin_request request = {NAGI_BUILD_ID};
    for (int device : {open_instance(), OK(open("/dev/mcd0", O_RDONLY))})
        for (int operation = NAGI_RESERVE_CPUS; operation < NAGI_ADMIN_OPERATIONS; operation++)
            FAILS(ioctl(device, NAGI_ADMIN_IOCTL(operation), &request), EPERM);

    OK(unshare(CLONE_NEWUSER)); // It gives every capability, but only over what the namespace owns.
    FAILS(ioctl(open_instance(), NAGI_ADMIN_IOCTL(NAGI_CLEAR_LOG), &request), EPERM);
}

CASE(bad_pointers_and_requests_are_refused)
{
    const int instance = open_instance();
    const int ticket = take_ticket();
    const int watch = OK(ioctl(ticket, NAGI_WATCH_JOB));
    for (uintptr_t pointer : bad_pointers) {
        FAILS(ioctl(instance, NAGI_OPEN_JOB, pointer), EFAULT);
        FAILS(ioctl(ticket, NAGI_BIND, pointer), EFAULT);
        FAILS(ioctl(watch, NAGI_READ_USAGE, pointer), EFAULT);
        FAILS(ioctl(instance, NAGI_ADMIN_IOCTL(NAGI_GET_STATUS), pointer), EFAULT);
        nagi_admin_request request = {NAGI_BUILD_ID, pointer, SIZE_MAX};
        FAILS(ioctl(instance, NAGI_ADMIN_IOCTL(NAGI_GET_STATUS), &request), EFAULT);
    }
    for (int file : {instance, ticket, watch})
        FAILS(ioctl(file, _IO(NAGI_JOB_IOCTL_TYPE, 99)), ENOTTY);
    FAILS(fsync(ticket), EINVAL);
}

CASE(bad_jobs_are_refused)
{
    const auto open_with = [](auto change) {
        nagi_job_request request = job_request();
        change(request);
        return ioctl(open_instance(), NAGI_OPEN_JOB, &request);
    };
    FAILS(open_with([](auto& request) { request.build_id++; }), EPROTO);
    FAILS(open_with([](auto& request) { request.shares = ~0U; }), ERANGE);
    FAILS(open_with([](auto& request) { request.first_core = ~0U; }), ERANGE);
    FAILS(open_with([](auto& request) { request.proxy_fd = -1; }), EBADF);
    FAILS(open_with([](auto& request) { request.proxy_fd = Pipe().reader; }), EBADF);
    nagi_job_request request = job_request();
    FAILS(ioctl(OK(open("/dev/mcos0", O_RDONLY)), NAGI_OPEN_JOB, &request), EACCES);
}

CASE(no_descriptor_can_be_mapped)
{
    const int ticket = take_ticket();
    for (int file :
         {open_instance(), OK(open("/dev/mcd0", O_RDONLY)), ticket, OK(ioctl(ticket, NAGI_WATCH_JOB))})
        check_cannot_be_mapped(file);
}

CASE(waits_are_sampled_only_for_whoever_asks_first)
{
    const int ticket = take_ticket();
    const int waits = OK(ioctl(ticket, NAGI_WATCH_WAITS));
    FAILS(ioctl(ticket, NAGI_WATCH_WAITS), EBUSY);
    char too_small = 0;
    FAILS(read(waits, &too_small, 1), EINVAL);
}

CASE(waits_are_not_sampled_once_the_job_runs)
{
    above_the_window([] {
        const int ticket = take_ticket(), kept = OK(dup(ticket));
        start_honestly(ticket);
        FAILS(ioctl(kept, NAGI_WATCH_WAITS), EBUSY);
    });
}

CASE(the_window_shows_only_what_the_job_has_mapped)
{
    above_the_window([] {
        const Proxy proxy = start_honestly(take_ticket());
        const Pipe pipe;
        OK(mprotect(reinterpret_cast<void*>(proxy.bound.gate), NAGI_GATE_SIZE, PROT_READ));
        for (uint64_t address : {lwk_memory - page, lwk_memory + page,
                                 uint64_t{proxy.bound.window_end - page}, uint64_t{proxy.bound.gate}})
            FAILS(syscall(SYS_write, pipe.writer, address, 1), EFAULT);
    });
}

CASE(a_ticket_gives_another_process_no_way_in)
{
    above_the_window([] {
        const int ticket = take_ticket();
        nagi_bind_request request = bind_request();
        const Proxy proxy = start_honestly(ticket);
        const pid_t other = spawn_above_the_window([&] {
            check_cannot_be_mapped(ticket);
            FAILS(ioctl(ticket, NAGI_BIND, &request), EBUSY);
            FAILS(proxy.enter(NAGI_GATE_ADOPT), EBUSY);
            FAILS(proxy.enter(NAGI_GATE_ATTACH), EINVAL);
            FAILS(proxy.answer(0), EINVAL);
            FAILS(syscall(SYS_write, Pipe().writer, lwk_memory, 1), EFAULT);
        });
        EXITS(other, 0);
    });
}

CASE(only_a_readable_program_is_reopened)
{
    write_file("program", "", 0500);
    write_file("secret", "", 0100);
    write_file("data", "", 0400);
    above_the_window([] {
        const Proxy proxy = start_honestly(take_ticket());
        const auto reopen = [&](const char* path) {
            proxy.exchange->head.value = OK(open(path, O_PATH));
            return proxy.enter(NAGI_GATE_REOPEN);
        };
        EQ(fcntl(OK(reopen("program")), F_GETFL) & (O_ACCMODE | O_PATH), O_RDONLY);
        for (const char* path : {"secret", "data", ".", "/dev/null"})
            FAILS(reopen(path), EACCES);
        proxy.exchange->head.value = ~0U;
        FAILS(proxy.enter(NAGI_GATE_REOPEN), EBADF);
    });
}

CASE(other_threads_and_jobs_are_out_of_the_gates_reach)
{
    const pid_t neighbour = setting("NAGI_NEIGHBOUR", 0);
    if (!neighbour)
        skip("NAGI_NEIGHBOUR is not set");
    above_the_window([=] {
        const Proxy proxy = start_honestly(take_ticket());
        nagi_exchange_head& head = proxy.exchange->head;
        head.args[0] = neighbour;
        FAILS(proxy.enter(NAGI_GATE_INQUIRE), EACCES);
        in_threads(1, [&](int) { FAILS(proxy.answer(0), EINVAL); });
        for (head.slot = 0; head.slot < 64; head.slot++) {
            FAILS(proxy.enter(NAGI_GATE_ATTACH), EINVAL);
            if (head.slot != proxy.bound.slot)
                FAILS(proxy.answer(0), EINVAL);
        }
    });
}

// The thread's faults have just carried physical addresses through its mailbox.
CASE(a_payload_holds_nothing_but_its_record)
{
    above_the_window([] {
        const Proxy proxy = start_honestly(take_ticket());
        const char* payload = reinterpret_cast<char*>(&proxy.exchange->payload);
        memset(&proxy.exchange->payload, 0, sizeof(nagi_payload));
        proxy.exchange->head.args[1] = NAGI_INQUIRE_PROCESS;
        OK(proxy.enter(NAGI_GATE_INQUIRE));
        IS_ZERO(payload + sizeof(nagi_process_facts), sizeof(nagi_payload) - sizeof(nagi_process_facts));
        OK(proxy.answer(0));
        skip_to_death(proxy);
        IS_ZERO(payload + sizeof(nagi_signal), sizeof(nagi_payload) - sizeof(nagi_signal));
    });
}

CASE(random_requests)
{
    char* request = map(sizeof(nagi_job_usage));
    const int ticket = take_ticket();
    const int files[] = {open_instance(), OK(open("/dev/mcd0", O_RDONLY)), OK(ioctl(ticket, NAGI_WATCH_JOB))};
    OK(close(ticket));
    const nagi_job_request good_job = job_request();
    const nagi_admin_request good_query = {NAGI_BUILD_ID, reinterpret_cast<uint64_t>(map_aligned(page)),
                                           page};
    for (int round = 0; round < 100 * rounds(); round++) {
        unsigned long command =
            pick({NAGI_OPEN_JOB, NAGI_READ_USAGE, NAGI_ADMIN_IOCTL(below(NAGI_ADMIN_OPERATIONS))});
        if (command == NAGI_OPEN_JOB)
            memcpy(request, &good_job, sizeof good_job);
        else
            memcpy(request, &good_query, sizeof good_query);
        scribble(request, 40, below(3));
        command ^= one_in(8) ? 1UL << below(32) : 0;
        const int result = ioctl(files[below(3)], command, request);
        if (result > 0)
            OK(close(result));
        if (result < 0)
            WITHIN(errno, EPERM, EPROTO);
    }
}

// What only mcexec --parallel-io does. fanotify holds each reader of a file until it is let go, and names it.
#include "test/guest/behaviour/support.h"
#include "test/guest/parallel/nodes.h"

#include <linux/ioprio.h>
#include <sys/fanotify.h>

namespace {

constexpr size_t size = 8 * MiB;
constexpr uint64_t seed = 0x1000'0000'0000;

class Turnstile {
public:
    explicit Turnstile(const char* path) : events_(OK(fanotify_init(FAN_CLASS_CONTENT, O_RDONLY)))
    {
        OK(fanotify_mark(events_, FAN_MARK_ADD, FAN_ACCESS_PERM, AT_FDCWD, path));
    }

    fanotify_event_metadata next_reader() const
    {
        fanotify_event_metadata event;
        EQ(read(events_, &event, sizeof event), sizeof event);
        return event;
    }

    void answer(const fanotify_event_metadata& reader, uint32_t verdict) const
    {
        const fanotify_response response{reader.fd, verdict};
        EQ(write(events_, &response, sizeof response), sizeof response);
    }

private:
    int events_;
};

int uncached_file()
{
    const int file = make_file("file", size, seed);
    OK(fsync(file));
    EQ(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED), 0);
    EQ(posix_fadvise(file, 0, 0, POSIX_FADV_RANDOM), 0);
    return file;
}

void check_local(const char* what, int file, const char* buffer)
{
    const double percent = percent_copied_locally(file, buffer, size);
    dprintf(1, "# %s: %.1f%% copied locally\n", what, percent);
    AT_LEAST(percent, 95);
}

char* about(pid_t task, const char* file) { return read_file(text("/proc/%d/%s", task, file)); }
bool exists(pid_t task) { return access(text("/proc/%d", task), F_OK) == 0; }

} // namespace

CASE(a_read_is_copied_locally)
{
    const int file = uncached_file();
    char* buffer = map_striped(size, MiB);
    EQ(read(file, buffer, size), size);
    check_local("read", file, buffer);
}

CASE(a_read_is_copied_locally_beside_pagemap_and_under_its_old_number)
{
    OK(open("/proc/self/clear_refs", O_WRONLY));
    const int number = OK(open("/proc/self/pagemap", O_RDONLY));
    const int file = OK(dup2(uncached_file(), number));
    char* buffer = map_striped(size, MiB);
    EQ(read(file, buffer, size), size);
    check_local("read", file, buffer);
}

CASE(a_read_is_whole_whichever_allocation_of_the_modules_fails)
{
    const char* const parameter = "/sys/module/nagi/parameters/fail_allocation";
    const int file = make_file("file", size, seed);
    char* buffer = map_striped(size, MiB);
    int number = 0;
    do {
        memset(buffer, 0, size);
        write_file(parameter, text("%d", ++number));
        EQ(pread(file, buffer, size, 0), size);
        HOLDS(buffer, size, seed);
    } while (atoi(read_file(parameter)) == 0);
    write_file(parameter, "0");
    AT_LEAST(number, 7); // The plan, their table, and two for each helper.
}

CASE(an_overwrite_is_copied_locally)
{
    const int file = uncached_file();
    const char* buffer = map_striped(size, MiB);
    EQ(write(file, buffer, size), size);
    check_local("overwrite", file, buffer);
}

CASE(a_users_new_file_is_copied_locally)
{
    const int file = OK(open("file", O_RDWR | O_CREAT, 0644));
    drop_privileges();
    const char* buffer = map_striped(size, MiB);
    EQ(write(file, buffer, size), size);
    check_local("write", file, buffer);
}

CASE(two_helpers_read_at_once_on_the_callers_terms)
{
    make_file("file", size, seed);
    const Turnstile turnstile("file");
    const int priority = IOPRIO_PRIO_VALUE(IOPRIO_CLASS_BE, 6);
    const pthread_t caller = start([&] {
        OK(setpriority(PRIO_PROCESS, 0, 7));
        OK(syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, priority));
        char* buffer = map_striped(size, size / 2);
        EQ(read(OK(open("file", O_RDONLY)), buffer, size), size);
        HOLDS(buffer, size, seed);
    });
    const fanotify_event_metadata readers[] = {turnstile.next_reader(), turnstile.next_reader()};
    CHECK(strcmp(about(readers[0].pid, "comm"), about(readers[1].pid, "comm")) != 0);
    for (const auto& reader : readers) {
        SAME_TEXT(about(reader.pid, "cgroup"), read_file("/proc/self/cgroup"));
        EQ(getpriority(PRIO_PROCESS, reader.pid), 7);
        EQ(syscall(SYS_ioprio_get, IOPRIO_WHO_PROCESS, reader.pid), priority);
        turnstile.answer(reader, FAN_ALLOW);
    }
    join(caller);
    AWAIT(!exists(readers[0].pid) && !exists(readers[1].pid));
}

CASE(the_caller_finishes_what_a_helper_could_not)
{
    make_file("file", size, seed);
    const Turnstile turnstile("file");
    const pthread_t caller = start([&] {
        char* buffer = map_striped(size, size / 2);
        EQ(read(OK(open("file", O_RDONLY)), buffer, size), size);
        HOLDS(buffer, size, seed);
    });
    const fanotify_event_metadata readers[] = {turnstile.next_reader(), turnstile.next_reader()};
    turnstile.answer(readers[0], FAN_DENY);
    turnstile.answer(readers[1], FAN_ALLOW);
    const fanotify_event_metadata last = turnstile.next_reader();
    EQ(last.pid, getpid());
    turnstile.answer(last, FAN_ALLOW);
    join(caller);
}

CASE(blocked_helpers_die_with_the_caller)
{
    make_file("file", size, seed);
    const Turnstile turnstile("file");
    const pid_t caller =
        spawn([] { EQ(read(OK(open("file", O_RDONLY)), map_striped(size, size / 2), size), size); });
    const fanotify_event_metadata readers[] = {turnstile.next_reader(), turnstile.next_reader()};
    OK(kill(caller, SIGKILL));
    DIES(caller, SIGKILL);
    AWAIT(!exists(readers[0].pid) && !exists(readers[1].pid));
}

// Writes to the file, prints a line, and waits for its input to end.
ROLE(writer)
{
    EQ(write(OK(open(args[0], O_WRONLY | O_CREAT, 0644)), map_striped(size, MiB), size), size);
    dprintf(1, "written\n");
    read_all(0);
}

// What Linux does to its pages of its own accord must not interrupt a job that has borrowed them.
// The job has the cgroup below to itself, and its directory is on a disk.
#include "test/guest/probes/counters.h"

namespace {

constexpr size_t length = 4 * MiB;
const size_t pages = length / page;

void set_in_cgroup(const char* name, const char* value)
{
    const int file = OK(open(text("/sys/fs/cgroup/job/%s", name), O_WRONLY));
    CHECK(write(file, value, strlen(value)) > 0 || errno == EAGAIN);
}

long linux_events(const char* name) { return number_in("/proc/vmstat", text("%s ", name)); }
void compact() { write_file("/proc/sys/vm/compact_memory", "1"); }

// Pages that are new or were used get a second chance.
void reclaim()
{
    for (int round = 0; round < 3; round++)
        set_in_cgroup("memory.reclaim", "1G");
}

// Compaction moves pages upwards into gaps. It has packed all the others, and then gaps open among those.
int make_file_that_compaction_wants()
{
    constexpr size_t stride = 64 * KiB;
    const char* const cpu_caches = "/proc/sys/vm/percpu_pagelist_high_fraction"; // They would hide the gaps.
    const int file = OK(memfd_create("", 0)), ballast = OK(memfd_create("", 0));
    write_file(cpu_caches, "1000000");
    OK(fallocate(ballast, 0, 0, 4 * length));
    compact();
    OK(fallocate(file, 0, 0, length));
    for (size_t offset = 0; offset < 4 * length; offset += stride)
        OK(fallocate(ballast, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, stride - page));
    write_file(cpu_caches, "0");
    return file;
}

int make_clean_file(size_t size)
{
    const int file = make_file("clean", size, 1);
    OK(fsync(file));
    return file;
}

// It has none of the mappings that its parent makes later.
class Neighbour {
public:
    template <class Action> explicit Neighbour(Action action)
    {
        need_two_cpus();
        child_ = spawn([&] {
            pin(cpu_at(1));
            AWAIT(*stage_ == 1);
            action();
            *stage_ = 2;
            idle();
        });
        pin(cpu_at(0));
    }

    long interrupts_while_it_acts() const
    {
        for (const long end = now() + 100 * millisecond; now() < end;)
            ; // Linux's answer to the last call may still be on its way.
        *stage_ = 0;
        const long before = core_counters().interrupts;
        for (*stage_ = 1; *stage_ == 1;)
            ;
        const long taken = core_counters().interrupts - before;
        OK(kill(child_, SIGKILL));
        DIES(child_, SIGKILL);
        return taken;
    }

private:
    Counter* const stage_ = shared<Counter>();
    pid_t child_;
};

// How many pages one compaction tries is up to Linux. So `round` runs, and checks each time, until it has
// provoked enough of those events to mean something.
template <class Round> void provoke(const char* event, Round round)
{
    for (long count = 0; count < static_cast<long>(pages) / 8;)
        round([&](const Neighbour& neighbour) {
            count -= linux_events(event);
            EQ(neighbour.interrupts_while_it_acts(), 0);
            count += linux_events(event);
        });
}

} // namespace

CASE(compaction_leaves_borrowed_pages_in_place)
{
    provoke("pgmigrate_fail", [](auto check_silence) {
        const Neighbour neighbour(compact);
        char* const memory = map(length, read_write, MAP_SHARED, make_file_that_compaction_wants());
        fill(memory, length, 1);
        check_silence(neighbour);
        HOLDS(memory, length, 1);
        OK(munmap(memory, length));
    });
}

CASE(compaction_moves_the_originals_of_private_copies_unnoticed)
{
    provoke("pgmigrate_success", [](auto check_silence) {
        const int file = make_file_that_compaction_wants();
        const Neighbour neighbour([&] {
            map(length, PROT_READ, MAP_SHARED | MAP_POPULATE, file);
            compact();
        });
        char* const copies = map(length, read_write, MAP_PRIVATE | MAP_POPULATE, file);
        fill(copies, length, 1);
        check_silence(neighbour);
        HOLDS(copies, length, 1);
        OK(munmap(copies, length));
    });
}

CASE(reclaim_takes_only_what_is_not_borrowed)
{
    const int file = make_clean_file(length);
    const Neighbour neighbour([&] {
        map(length, PROT_READ, MAP_SHARED | MAP_POPULATE, file);
        reclaim();
    });
    char* const borrowed = map(length / 2, PROT_READ, MAP_PRIVATE, file);
    char* const copies = map(length / 2, read_write, MAP_PRIVATE | MAP_POPULATE, file, length / 2);
    HOLDS(borrowed, length / 2, 1);
    fill(copies, length / 2, 2);
    EQ(neighbour.interrupts_while_it_acts(), 0);
    char* const originals = map(length, PROT_READ, MAP_SHARED, file);
    EQ(resident_pages(originals, length / 2), pages / 2);
    WITHIN(resident_pages(originals + length / 2, length / 2), 0, pages / 4);
    HOLDS(copies, length / 2, 2);
}

CASE(writeback_does_not_disturb_a_reader)
{
    const int file = make_file("dirty", length, 1);
    const Neighbour neighbour([&] { OK(fsync(file)); });
    HOLDS(map(length, PROT_READ, MAP_SHARED, file), length, 1);
    EQ(neighbour.interrupts_while_it_acts(), 0);
}

CASE(writeback_stops_a_writer_and_loses_nothing)
{
    const int file = make_clean_file(16 * page);
    const Neighbour neighbour([&] { OK(fsync(file)); });
    char* const memory = map(16 * page, read_write, MAP_SHARED, file);
    fill(memory, 16 * page, 2);
    AT_LEAST(neighbour.interrupts_while_it_acts(), 1);
    fill(memory, 16 * page, 3);
    char* const on_disk = map(16 * page);
    EQ(read(OK(open("clean", O_RDONLY | O_DIRECT)), on_disk, 16 * page), 16 * page);
    HOLDS(on_disk, 16 * page, 3);
}

CASE(a_file_may_be_larger_than_the_cgroups_limit)
{
    constexpr size_t size = 24 * MiB;
    const int file = make_file("sparse", 0, 0);
    OK(ftruncate(file, size));
    set_in_cgroup("memory.max", "16M");
    nap(300 * millisecond); // Until the driver has seen it.
    const volatile char* const memory = map(size, PROT_READ, MAP_PRIVATE, file);
    for (size_t offset = 0; offset < size; offset += page)
        EQ(memory[offset], 0);
    set_in_cgroup("memory.max", "max");
}

// It comes last, since for some seconds no page is withheld.
CASE(reclaim_gets_all_once_linux_is_out_of_memory)
{
    const Neighbour neighbour([] {
        reclaim();
        const pid_t victim = spawn([] { idle(); });
        write_file(text("/proc/%d/oom_score_adj", victim), "1000");
        write_file("/proc/sysrq-trigger", "f");
        DIES(victim, SIGKILL);
        reclaim();
    });
    static const size_t size = 16 * page;
    char* const memory = map(size, PROT_READ, MAP_PRIVATE, make_clean_file(size));
    HOLDS(memory, size, 1);
    AT_LEAST(neighbour.interrupts_while_it_acts(), 1);
    WITHIN(resident_pages(memory, size), 0, size / page / 2);
    HOLDS(memory, size, 1);
}

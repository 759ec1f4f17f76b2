// Jobs that use memory in different ways, and a search for what they leave. Sizes are in MiB.
#include <sys/uio.h>

#include "arch/this/page_bits.h"
#include "test/guest/probes/counters.h"
#include "test/guest/probes/partition.h"

namespace {

constexpr uint64_t secret = 0x5ec2'e75e'c2e7'5ec2;

size_t size_in(const char* argument) { return atol(argument) * MiB; }

char* with_secrets(size_t size, int flags = anonymous)
{
    char* const memory = map(size, read_write, flags);
    for (size_t offset = 0; offset < size; offset += page)
        memcpy(memory + offset, &secret, sizeof secret);
    return memory;
}

void say(const char* line) { dprintf(1, "%s\n", line); }

void hold()
{
    say("holding");
    read_all(0);
}

bool is_in_direct_map(uint64_t address)
{
    const uint64_t boot_record = for_each_block([](uint64_t) {});
    uint64_t entry = word_at(boot_record + offsetof(nagi_boot, page_table));
    constexpr uint64_t tables_reach = uint64_t{1} << 48;
    const uint64_t entries = page / sizeof entry;
    uint64_t span = page;
    while (span * entries < tables_reach)
        span *= entries;
    for (const uint64_t mapped = (NAGI_DIRECT_MAP + address) % tables_reach;; span /= entries) {
        entry = word_at((entry % tables_reach & -page) + mapped / span % entries * sizeof entry);
        if (span == page || !(entry & NAGI_PTE_PRESENT) || NAGI_PTE_IS_BLOCK(entry))
            return entry != 0;
    }
}

// Standard output is a pipe, which keeps every so many pages. Returns the memory.
char* pin_in_pipe(size_t size, size_t stride)
{
    char* const memory = with_secrets(size);
    for (size_t offset = 0; offset < size; offset += stride) {
        const iovec part{memory + offset, sizeof secret};
        EQ(vmsplice(1, &part, 1, 0), sizeof secret);
    }
    return memory;
}

} // namespace

// On Linux: prints how many of the partition's pages have a secret, and with an argument, how many of those
// the LWK maps.
ROLE(count_secrets)
{
    long count = 0;
    for_each_block([&](uint64_t start) {
        for (uint64_t frame = start; frame < start + large_page; frame += page)
            count += word_at(frame) == secret && (!args[0] || is_in_direct_map(frame));
    });
    printf("%ld\n", count);
}

ROLE(use) { with_secrets(size_in(args[0])); }

ROLE(use_as_nobody)
{
    drop_privileges();
    with_secrets(size_in(args[0]));
}

ROLE(hold)
{
    with_secrets(size_in(args[0]));
    hold();
}

// Takes more when it gets a line.
ROLE(grow)
{
    with_secrets(size_in(args[0]));
    say("holding");
    char byte = 0;
    EQ(read(0, &byte, 1), 1);
    with_secrets(size_in(args[1]));
    say("grown");
}

ROLE(pin_sparsely) { pin_in_pipe(size_in(args[0]), large_page); }

ROLE(pin_densely)
{
    OK(fcntl(1, F_SETPIPE_SZ, size_in(args[0])));
    pin_in_pipe(size_in(args[0]) - page, page);
}

ROLE(pin_and_unmap)
{
    const Pipe pipe;
    OK(dup2(pipe.writer, 1));
    OK(fcntl(1, F_SETPIPE_SZ, 64 * MiB));
    for (size_t size = 0; size < size_in(args[0]); size += MiB)
        OK(munmap(pin_in_pipe(MiB, page), MiB));
}

ROLE(use_beside_shared)
{
    with_secrets(size_in(args[0]), MAP_SHARED | MAP_ANONYMOUS);
    with_secrets(size_in(args[0]));
}

ROLE(populate) { map(size_in(args[0]), read_write, anonymous | MAP_POPULATE); }

ROLE(read_into)
{
    EQ(read(OK(open("/dev/zero", O_RDONLY)), map(size_in(args[0])), size_in(args[0])), size_in(args[0]));
}

ROLE(use_page_tables)
{
    const size_t tables = size_in(args[0]) / page;
    char* const sparse = map(tables * large_page, read_write, anonymous | MAP_NORESERVE);
    OK(madvise(sparse, tables * large_page, MADV_NOHUGEPAGE));
    for (size_t offset = 0; offset < tables * large_page; offset += large_page) {
        sparse[offset] = 1;
        OK(madvise(sparse + offset, page, MADV_DONTNEED));
    }
}

// Maps far more than it uses: without touching it, and as malloc does, with one word in each mapping.
ROLE(use_after_mapping)
{
    for (int count = 0; count < 200; count++)
        map(MiB / 2);
    char* blocks[40];
    for (char*& block : blocks)
        *(block = map(4 * MiB)) = 42;
    with_secrets(size_in(args[0]));
    for (const char* block : blocks) {
        EQ(*block, 42);
        IS_ZERO(block + page, page);
    }
}

// Three children share its memory, and write to so much of it each.
ROLE(share)
{
    char* const memory = with_secrets(size_in(args[0]));
    for (int round = 0; round < 2; round++) {
        const Pipe finish;
        pid_t children[3];
        for (pid_t& child : children) {
            child = spawn([&] {
                touch(memory, size_in(args[1]));
                with_secrets(MiB);
                finish.receive();
            });
        }
        nap(second / 2);
        for ([[maybe_unused]] const pid_t child : children)
            finish.send();
        for (const pid_t child : children)
            EXITS(child, 0);
    }
}

// The child is left with the memory, and takes as much again.
ROLE(bequeath)
{
    with_secrets(size_in(args[0]));
    const pid_t parent = getpid();
    spawn([&] {
        AWAIT(getppid() != parent);
        with_secrets(size_in(args[0]));
        say("survived");
    });
}

// Has memory backed ahead, and computes until the first byte of the file is set. Prints its interrupts.
ROLE(compute)
{
    const volatile char* const stop = map(page, PROT_READ, MAP_SHARED, OK(open(args[1], O_RDONLY)));
    for (size_t size = 0; size < size_in(args[0]); size += MiB)
        map(MiB);
    AT_LEAST(number_in("/proc/self/status", "VmRSS:") * KiB, size_in(args[0]));
    EQ(*stop, 0);
    say("computing");
    const long before = core_counters().interrupts;
    while (!*stop) {
    }
    dprintf(1, "%ld interrupts\n", static_cast<long>(core_counters().interrupts - before));
}

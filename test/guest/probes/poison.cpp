// Tells Linux that pages have gone bad, and so uses them up. For root, in a partition of 64 MiB.
#include <sys/random.h>
#include <sys/uio.h>
#include <xpmem.h>

#include "test/guest/probes/partition.h"

namespace {

bool is_in_partition(uint64_t address)
{
    bool found = false;
    for_each_block([&](uint64_t start) { found |= address - start < large_page; });
    return found;
}

uint64_t new_seed()
{
    uint64_t seed = 0;
    EQ(getrandom(&seed, sizeof seed, 0), sizeof seed);
    return seed;
}

// Linux must have the page mapped.
uint64_t frame_in_linux(const void* address)
{
    uint64_t entry = 0;
    const int table = OK(open("/proc/self/pagemap", O_RDONLY));
    EQ(pread(table, &entry, sizeof entry, reinterpret_cast<uintptr_t>(address) / page * sizeof entry), 8);
    CHECK(entry >> 63);
    return entry % (1UL << 55) * page;
}

// Searches the partition, which is slow, from a frame that was taken at about the same time.
template <class Matches> uint64_t find_page(char* neighbour, Matches matches)
{
    EQ(write(Pipe().writer, neighbour, 1), 1);
    const uint64_t near = frame_in_linux(neighbour);
    for (uint64_t distance = page; distance < large_page; distance += page) {
        for (const uint64_t frame : {near - distance, near + distance}) {
            if (frame / large_page == near / large_page && matches(frame))
                return frame;
        }
    }
    uint64_t found = 0;
    for_each_block([&](uint64_t start) {
        for (uint64_t frame = start; frame < start + large_page && !found; frame += page)
            found = matches(frame) ? frame : 0;
    });
    CHECK(found);
    return found;
}

// For a page with a pattern of its own. Unlike pagemap, this does not let Linux see it.
uint64_t frame_of(char* filled)
{
    const auto matches = [&](uint64_t frame) {
        return word_at(frame) == *reinterpret_cast<uint64_t*>(filled);
    };
    uint64_t in_large_page = 0;
    for_each_block([&](uint64_t start) {
        if (const uint64_t frame = start + reinterpret_cast<uintptr_t>(filled) % large_page; matches(frame))
            in_large_page = frame;
    });
    return in_large_page ? in_large_page : find_page(filled + 8 * page, matches);
}

uint64_t far_block_starting_with(uint64_t word)
{
    uint64_t found = 0;
    for_each_stretch([&](const Elf64_Phdr& part, int) {
        for (uint64_t offset = -part.p_paddr % large_page; offset < part.p_memsz && !found;
             offset += large_page) {
            if (word_at(part.p_paddr + offset) == word && !is_in_partition(part.p_paddr + offset))
                found = part.p_paddr + offset;
        }
    });
    CHECK(found);
    return found;
}

// Linux answers that it could do nothing about a page of the module's.
void tell_linux(uint64_t frame)
{
    dprintf(OK(open("/sys/devices/system/memory/hard_offline_page", O_WRONLY)), "%#lx", frame);
}

uint64_t total_memory()
{
    nagi_instance_status status{};
    ask_driver(NAGI_GET_STATUS, 0, &status, sizeof status);
    return status.total.bytes[0];
}

void poison(uint64_t frame)
{
    const uint64_t before = total_memory();
    tell_linux(frame);
    AWAIT(total_memory() == before - page);

    // This request waits until the windows have been emptied too.
    total_memory();
}

void check_lost(Place place, const char* address)
{
    check_equal(place, read_fault(address + 42), SIGBUS);
    check_equal(place, last_signal.si_code, BUS_MCEERR_AR);
    check_equal(place, static_cast<const char*>(last_signal.si_addr) - address, 42);
    check_equal(place, last_signal.si_addr_lsb, __builtin_ctzl(page));
}
#define IS_LOST(address) check_lost(HERE(#address), address)

// 2 MiB with a pattern, of which one page is to go bad.
struct Victim {
    static inline const size_t offset = 5 * page;

    explicit Victim(int advice)
    {
        OK(madvise(memory, large_page, advice));
        fill(memory, large_page, seed);
    }

    char* doomed() const { return memory + offset; }

    void check_only_that_is_lost() const
    {
        IS_LOST(doomed());
        HOLDS(memory, offset, seed);
        HOLDS(doomed() + page, large_page - offset - page, seed + offset + page);
    }

    char* memory = map_aligned(large_page);
    uint64_t seed = new_seed();
};

void share_and_poison(int advice)
{
    const Victim victim(advice);
    const Pipe poisoned;
    const pid_t child = spawn([&] {
        poisoned.receive();
        victim.check_only_that_is_lost();
        memset(victim.memory, 0, page);
    });
    poison(frame_of(victim.doomed()));
    poisoned.send();
    EXITS(child, 0);
    victim.check_only_that_is_lost();
}

} // namespace

CASE(a_small_page_is_lost_alone)
{
    const Victim victim(MADV_NOHUGEPAGE);
    poison(frame_of(victim.doomed()));
    victim.check_only_that_is_lost();
}

CASE(a_part_of_a_large_page_is_lost_alone)
{
    const Victim victim(MADV_HUGEPAGE);
    const uint64_t frame = frame_of(victim.doomed());
    EQ(frame % large_page, Victim::offset);
    poison(frame);
    victim.check_only_that_is_lost();
}

CASE(a_shared_small_page_is_lost_to_both) { share_and_poison(MADV_NOHUGEPAGE); }
CASE(a_shared_large_page_is_lost_to_both) { share_and_poison(MADV_HUGEPAGE); }

CASE(a_page_that_linux_maps_fails_its_calls)
{
    const Victim victim(MADV_HUGEPAGE);
    const Pipe pipe;
    EQ(write(pipe.writer, victim.doomed(), 8), 8);
    poison(frame_in_linux(victim.doomed()));
    FAILS(write(pipe.writer, victim.doomed(), 8), EFAULT);
    FAILS(read(pipe.reader, victim.doomed(), 8), EFAULT);
    FAILS(nanosleep(reinterpret_cast<timespec*>(victim.doomed()), nullptr), EFAULT);
    char byte = 0;
    const iovec local{&byte, 1}, remote{victim.doomed(), 1};
    FAILS(process_vm_readv(getpid(), &local, 1, &remote, 1, 0), EFAULT);
    EQ(write(pipe.writer, victim.memory, 8), 8);
    victim.check_only_that_is_lost();
}

CASE(a_page_stays_lost_until_it_is_dropped)
{
    Victim victim(MADV_HUGEPAGE);
    poison(frame_of(victim.doomed()));
    OK(mprotect(victim.memory, large_page, PROT_READ));
    OK(mprotect(victim.memory, large_page, read_write));
    char* const moved = map(large_page);
    EQ(mremap(victim.memory, large_page, large_page, MREMAP_MAYMOVE | MREMAP_FIXED, moved), moved);
    victim.memory = moved;
    victim.check_only_that_is_lost();
    DIES(spawn([&] { signal(SIGBUS, SIG_DFL), set_limit(RLIMIT_CORE, 0), touch(victim.doomed(), page); }),
         SIGBUS);
    OK(madvise(victim.doomed(), page, MADV_DONTNEED));
    IS_ZERO(victim.doomed(), page);
}

// The first is among the small pages that were freed last, and the second in a whole block.
CASE(free_pages_go_bad_and_nobody_dies)
{
    const Victim small(MADV_NOHUGEPAGE), large(MADV_HUGEPAGE);
    const uint64_t frames[] = {frame_of(small.memory + 20 * page), frame_of(large.doomed())};
    OK(munmap(small.memory, 21 * page));
    OK(munmap(large.memory, large_page));
    for (const uint64_t frame : frames)
        poison(frame);
}

CASE(a_page_that_was_never_touched_is_no_loss)
{
    const Victim earlier(MADV_HUGEPAGE);
    const uint64_t frame = frame_of(earlier.doomed());
    OK(munmap(earlier.memory, large_page));
    const long resident = number_in("/proc/self/status", "VmRSS:");
    const char* const ahead = map(large_page);
    AT_LEAST(number_in("/proc/self/status", "VmRSS:") - resident, MiB / KiB);
    poison(frame);
    IS_ZERO(ahead, large_page);
}

CASE(a_page_goes_bad_while_only_a_pipe_has_it)
{
    const Victim victim(MADV_HUGEPAGE);
    const Pipe pipe;
    const iovec part{victim.memory, page};
    const uint64_t frame = frame_of(victim.doomed());
    EQ(vmsplice(pipe.writer, &part, 1, 0), page);
    OK(munmap(victim.memory, large_page));
    poison(frame);
    char copy[64];
    EQ(read(pipe.reader, copy, sizeof copy), sizeof copy);
    HOLDS(copy, sizeof copy, victim.seed);
}

CASE(a_page_of_linuxs_is_lost_as_it_is_there)
{
    char* const memory = map(2 * page, read_write, MAP_PRIVATE, make_file("file", 2 * page, 1));
    fill(memory, 2 * page, 2);
    tell_linux(frame_in_linux(memory));
    IS_LOST(memory);
    HOLDS(memory + page, page, 2 + page);
}

CASE(an_attachment_loses_a_bad_page_too)
{
    const Victim victim(MADV_HUGEPAGE);
    const xpmem_segid_t segment = OK(xpmem_make(victim.memory, large_page, XPMEM_PERMIT_MODE, nullptr));
    const xpmem_apid_t permit = OK(xpmem_get(segment, XPMEM_RDWR, XPMEM_PERMIT_MODE, nullptr));
    char* seen = static_cast<char*>(OK(xpmem_attach({permit, 0}, large_page, nullptr)));
    HOLDS(seen, large_page, victim.seed);
    poison(frame_of(victim.doomed()));
    victim.check_only_that_is_lost();
    EQ(read_fault(seen + Victim::offset), SIGBUS);
    HOLDS(seen, Victim::offset, victim.seed);
}

// For a job with far memory.
ROLE(lose_far_page)
{
    const Victim victim(MADV_HUGEPAGE);
    OK(madvise(victim.memory, large_page, MADV_PAGEOUT));
    const uint64_t frame = far_block_starting_with(victim.seed) + Victim::offset;
    const long far = number_in("/proc/self/status", "VmSwap:");
    tell_linux(frame);
    AWAIT(number_in("/proc/self/status", "VmSwap:") == far - static_cast<long>(page / KiB));
    victim.check_only_that_is_lost();

    const Victim next(MADV_HUGEPAGE);
    OK(madvise(next.memory, large_page, MADV_PAGEOUT));
    CHECK(far_block_starting_with(next.seed) != frame - Victim::offset);
    printf("%#lx\n", frame);
}

// Prints the address of one of its pages, for someone else to report. It then reads that until its end.
ROLE(read_a_page)
{
    const Victim victim(MADV_HUGEPAGE);
    dprintf(1, "%#lx\n", frame_of(victim.doomed()));
    while (!read_fault(victim.doomed()))
        nap();
    victim.check_only_that_is_lost();
}

ROLE(print_own_mailbox)
{
    rlimit stack;
    OK(getrlimit(RLIMIT_STACK, &stack));
    const auto has_it = [&](uint64_t frame) {
        struct alignas(nagi_mailbox) Bytes {
            char all[least_page];
        };
        const Bytes bytes = value_at<Bytes>(frame);
        bool found = false;
        for (size_t at = 0; at + sizeof(nagi_mailbox) <= sizeof bytes; at += alignof(nagi_mailbox)) {
            const auto& mailbox = *reinterpret_cast<const nagi_mailbox*>(bytes.all + at);
            found |=
                mailbox.pid == getpid() && mailbox.tid == gettid() && mailbox.limits.stack == stack.rlim_cur;
        }
        return found;
    };
    dprintf(1, "%#lx\n", find_page(map(page), has_it));
    idle();
}

ROLE(print_boot_record)
{
    printf("%#lx\n", for_each_block([](uint64_t) {}));
}
ROLE(is_in_partition) { puts(is_in_partition(strtoul(args[0], nullptr, 0)) ? "yes" : "no"); }

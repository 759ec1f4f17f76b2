// A seeded sequence of calls whose outcome Linux fixes. Both kernels must print the same transcript of it.
#include "test/guest/safety/calls.h"

#include <linux/futex.h>
#include <linux/mempolicy.h>
#include <sys/uio.h>

namespace {

// A call may run past the end of the field, by no more than its size.
const size_t block_pages = large_page / page, field_pages = 2 * block_pages + 76,
             reach = 2 * field_pages * page;

// What private mappings map. Whether they follow a file that changes is left open by POSIX.
uint64_t private_file = scratch_file;

uint64_t some_pages() { return pick({1, 1, 2, below(8), below(40), below(field_pages), block_pages}); }
uint64_t some_length() { return one_in(40) ? pick({0, -page, 1}) : some_pages() * page - one_in(10); }

uint64_t some_address()
{
    return playground + pick({below(8), below(40), below(field_pages), block_pages - 4 + below(8)}) * page +
           one_in(40);
}

long call(const char* name, long number, std::initializer_list<uint64_t> arguments)
{
    RandomCall chosen = {number};
    memcpy(chosen.arguments, arguments.begin(), arguments.size() * sizeof(uint64_t));
    const long result = make_call(chosen);
    printf("%s", name);
    for (const uint64_t argument : arguments)
        printf(" %lx", argument);
    printf(result < 0 ? " = %ld\n" : " = %lx\n", result);
    return result;
}
#define CALL(name, ...) call(#name, SYS_##name, {__VA_ARGS__})

uint64_t some_rights() { return pick({read_write, read_write, read_write, PROT_READ, PROT_NONE, 5, 7}); }

void map_some()
{
    const uint64_t kind =
        pick({anonymous, anonymous, anonymous, MAP_SHARED | MAP_ANON, MAP_PRIVATE, MAP_SHARED});
    CALL(mmap, some_address(), some_length(), some_rights(),
         kind | pick({MAP_FIXED, MAP_FIXED, MAP_FIXED_NOREPLACE}) |
             pick({0, 0, 0, MAP_POPULATE, MAP_NORESERVE, MAP_LOCKED, MAP_STACK}),
         kind == MAP_PRIVATE ? private_file : scratch_file, kind & MAP_ANON ? 0 : below(20) * page);
}

// Whether neighbours have merged is Linux's own affair, and decides if a range may span them.
void remap_some()
{
    const uint64_t how =
        pick({0, MREMAP_MAYMOVE | MREMAP_FIXED, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP});
    const uint64_t from = some_address(), size = how & MREMAP_DONTUNMAP ? page : some_pages() * page;
    CALL(mremap, from, page, size, how, some_address());
}

void advise_some()
{
    CALL(madvise, some_address(), some_length(),
         pick({MADV_NORMAL,   MADV_RANDOM,        MADV_WILLNEED,       MADV_DONTNEED,        MADV_DONTNEED,
               MADV_REMOVE,   MADV_DONTFORK,      MADV_DOFORK,         MADV_HUGEPAGE,        MADV_NOHUGEPAGE,
               MADV_DONTDUMP, MADV_DODUMP,        MADV_WIPEONFORK,     MADV_KEEPONFORK,      MADV_COLD,
               MADV_PAGEOUT,  MADV_POPULATE_READ, MADV_POPULATE_WRITE, MADV_DONTNEED_LOCKED, 77}));
}

void store_some()
{
    auto* const target = reinterpret_cast<char*>(some_address() + below(page));
    const int signal = write_fault(target);
    if (signal == 0)
        *target = static_cast<char>(random());
    printf("store %p = %d, %d\n", target, signal, signal ? last_signal.si_code : 0);
}

void copy_some()
{
    static char source[8 * most_page];
    memset(source, static_cast<char>(random()), sizeof source);
    const iovec here = {source, below(8 * page)};
    const iovec there = {reinterpret_cast<char*>(some_address()), here.iov_len};
    const long result = process_vm_writev(getpid(), &here, 1, &there, 1, 0);
    printf("process_vm_writev %p %zx = %ld\n", there.iov_base, there.iov_len, result < 0 ? -errno : result);
}

// One line for each run of pages with the same rights, however the kernel has divided it.
void print_layout()
{
    uint64_t run_end = 0;
    char run_rights[5] = "";
    char* const maps = read_file("/proc/self/maps");
    for (char *rest = maps, *line; (line = strsep(&rest, "\n")) && *line;) {
        const uint64_t start = strtoul(line, &line, 16), end = strtoul(line + 1, &line, 16);
        if (start - playground >= reach)
            continue;
        if (start != run_end || strncmp(run_rights, line + 1, 4) != 0)
            printf("..%lx\n%.4s %lx", run_end, line + 1, start);
        memcpy(run_rights, line + 1, 4);
        run_end = end;
    }
    printf("..%lx\n", run_end);
    free(maps);
}

void print_contents()
{
    static uint64_t words[most_page / sizeof(uint64_t)];
    uint64_t sum = 0;
    for (uint64_t at = playground; at < playground + reach; at += page) {
        if (at >= playground + 48 * page && (at / page + 8) % block_pages >= 16 && at / page % 61 != 0)
            continue;
        const iovec here = {words, page}, there = {reinterpret_cast<void*>(at), page};
        const bool is_read = process_vm_readv(getpid(), &here, 1, &there, 1, 0) > 0;
        for (const uint64_t word : words)
            sum = sum * 31 + (is_read ? word : at);
    }
    printf("contents %lx\n", sum);
}

void print_state()
{
    print_layout();
    print_contents();
    printf("locked %ld\n", number_in("/proc/self/status", "VmLck:"));
}

void take_a_step()
{
    const uint64_t place = some_address(), length = some_length();
    switch (below(24)) {
    case 0 ... 3:
        return map_some();
    case 4 ... 6:
        return advise_some();
    case 7 ... 9:
        return store_some();
    case 10 ... 11:
        return remap_some();
    case 12:
        return copy_some();
    case 13:
        return (void)CALL(munmap, place, length);
    case 14 ... 15:
        return (void)CALL(mprotect, place, length, some_rights());
    case 16:
        return (void)CALL(mlock2, place, length, below(3));
    case 17:
        return (void)CALL(munlock, place, length);
    case 18:
        return (void)CALL(msync, place, length, below(8));
    case 19:
        return (void)CALL(pread64, scratch_file, place, page, below(20) * page);
    case 20:
        return (void)CALL(futex, place,
                          pick({FUTEX_WAKE, FUTEX_WAKE_PRIVATE, FUTEX_WAIT, FUTEX_WAIT_PRIVATE}),
                          0x1234'5678);
    case 21:
        return (void)CALL(mbind, place, length, pick({MPOL_DEFAULT, MPOL_LOCAL}), 0, 0,
                          pick({0, MPOL_MF_MOVE}));
    case 22:
        return (void)CALL(sigaltstack, 0, place);
    default:
        return (void)CALL(ftruncate, scratch_file, below(40) * page + one_in(4));
    }
}

void run_sequence()
{
    OK(dup2(make_file("data", 32 * page, 0), scratch_file));
    OK(unlink("data"));
    print_state();
    const long resident = number_in("/proc/self/status", "RssAnon:");
    map_at(reinterpret_cast<void*>(playground), field_pages * page);
    for (int step = 1; step <= 200; step++) {
        take_a_step();
        if (step % 20 == 0)
            print_state();
        if (step % 100 == 0)
            EXITS(spawn(print_state), 0);
    }
    CALL(munmap, playground, reach);
    print_state();
    printf("%ld MiB stay in use\n", (number_in("/proc/self/status", "RssAnon:") - resident) / (3 * 1024) * 3);
}

} // namespace

// usage: --role transcript FIRST_SEED LAST_SEED [apart]
// With `apart`, private mappings have a file of their own, which never changes.
ROLE(transcript)
{
    setvbuf(stdout, nullptr, _IOLBF, 0);
    if (args[2]) {
        private_file = make_file("constant", 12 * page + 1, 1);
        OK(unlink("constant"));
    }
    for (int seed = atoi(args[0]); seed <= atoi(args[1]); seed++) {
        printf("seed %d\n", seed);
        srandom(seed);
        EXITS(spawn(run_sequence), 0);
    }
}

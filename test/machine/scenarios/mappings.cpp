// Calls on mappings that the random sequences leave out.
#include <linux/personality.h>
#include <linux/prctl.h>
#include <linux/userfaultfd.h>
#include <sys/shm.h>

#include "test/machine/programs.h"

namespace sim {
namespace {

constexpr unsigned mseal = 462;

nagi_payload inquire(nagi_inquiry inquiry, uint64_t argument = 0)
{
    nagi_payload answer{};
    Space& space = own_space();
    on_linux([&] { EQ(space.order(NAGI_INQUIRE, {inquiry, argument}, &answer, sizeof answer), 0); });
    return answer;
}

long give_own_order(nagi_command command, std::array<uint64_t, 2> args, void* payload = nullptr,
                    size_t size = 0)
{
    long result = 0;
    Space& space = own_space();
    on_linux([&] { result = space.order(command, args, payload, size); });
    return result;
}

} // namespace

SCENARIO(mappings_grow_shrink_and_move, 20)
{
    const int file = new_file();
    run([&] {
        const uint32_t kind = one_in(2) ? anonymous : MAP_SHARED;
        const uint64_t pages = map(4 * page_size, kind, file);
        store(pages, 7);
        EQ(call(__NR_mremap, pages, 4 * page_size, page_size, 0), pages);
        EQ(call(__NR_mremap, pages, page_size, 2 * page_size, 0), pages);
        map_at(pages + 2 * page_size, page_size, MAP_PRIVATE, file);
        EQ(call(__NR_mremap, pages, 2 * page_size, 8 * page_size, 0), -ENOMEM);
        const long moved = call(__NR_mremap, pages, 2 * page_size, 8 * page_size, MREMAP_MAYMOVE);
        EQ(load(moved), 7);
        EQ(load(moved + 7 * page_size), 0);
        EQ(load(call(__NR_mremap, moved, page_size, page_size, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, 0)), 7);
        EQ(load(moved), kind == anonymous ? 0 : 7);
        EQ(call(__NR_mmap, moved, page_size, read_write, anonymous | MAP_FIXED_NOREPLACE, -1, 0), -EEXIST);
        EQ(call(__NR_mmap, pages, page_size, read_write, anonymous, -1, 0), pages);
        EQ(call(__NR_mmap, 0, page_size, read_write, MAP_SHARED, file + 1, 0), -EBADF);
        EQ(call(__NR_msync, moved, page_size, MS_SYNC), 0);
        EQ(linux_kernel.calls[__NR_msync], kind == MAP_SHARED);
    });
}

SCENARIO(the_heap_follows_the_break, 1)
{
    run([] {
        const long heap = call(__NR_brk, 0);
        EQ(call(__NR_brk, heap + 2 * page_size), heap + 2 * page_size);
        store(heap + page_size, 7);
        EQ(call(__NR_brk, heap + 1), heap + 1);
        EQ(try_load(heap + page_size), -SIGSEGV);
        own_shadow().limits().data = mebibyte;
        EQ(call(__NR_brk, heap + 2 * mebibyte), heap + 1);
        EQ(call(__NR_prctl, PR_SET_MM, PR_SET_MM_BRK, heap + 2), 0);
        EQ(call(__NR_brk, 0), heap + 2);
    });
}

SCENARIO(a_segment_is_shared_until_it_is_detached, 1)
{
    const int id = new_file();
    run([&] {
        const long first = call(__NR_shmat, id, 0, 0), second = call(__NR_shmat, id, 0, SHM_RDONLY);
        store(first + page_size, 7);
        EQ(load(second + page_size), 7);
        EQ(try_store(second, 7), -SIGSEGV);
        EQ(call(__NR_shmdt, first), 0);
        EQ(call(__NR_shmdt, first), -EINVAL);
        EQ(try_load(first), -SIGSEGV);
    });
}

SCENARIO(locked_memory_is_backed_and_counted, 1)
{
    const int file = new_file();
    run([&] {
        const uint64_t pages = map(2 * page_size, anonymous | MAP_NORESERVE), answers = pushed(uint16_t{});
        map(page_size, MAP_SHARED, file);
        store(pages, 7);
        EQ(call(__NR_mincore, pages, 2 * page_size, answers), 0);
        EQ(fetched<uint16_t>(answers), 0x0001);
        EQ(call(__NR_mlockall, MCL_CURRENT | MCL_FUTURE), 0);
        EQ(call(__NR_mincore, pages, 2 * page_size, answers), 0);
        EQ(fetched<uint16_t>(answers), 0x0101);
        map(page_size);
        const nagi_process_facts facts = inquire(NAGI_INQUIRE_PROCESS).process;
        EQ(facts.locked, facts.mapped);
        EQ(call(__NR_munlockall), 0);
        own_shadow().limits().locked = page_size;
        EQ(call(__NR_mlock, pages, 2 * page_size), -ENOMEM);
        EQ(inquire(NAGI_INQUIRE_PROCESS).process.locked, 0);
    });
}

SCENARIO(seals_and_names_stay_with_their_regions, 1)
{
    run([] {
        const uint64_t pages = map(2 * page_size);
        for (char letter = 32; letter < 127; letter++)
            EQ(call(__NR_prctl, PR_SET_VMA, PR_SET_VMA_ANON_NAME, pages, page_size,
                    pushed(std::array{letter, '\0'})),
               0);
        EQ(call(mseal, pages, page_size, 0), 0);
        EQ(call(__NR_munmap, pages, page_size), -EPERM);
        EQ(call(__NR_mprotect, pages, page_size, PROT_READ), -EPERM);
        expect_status(fork([&] {
                          CHECK(inquire(NAGI_INQUIRE_NAME, pages).name.text == std::string("~"));
                          EQ(inquire(NAGI_INQUIRE_REGIONS, pages).regions.regions[0].flags &
                                 (NAGI_REGION_SEALED | NAGI_REGION_NAMED),
                             NAGI_REGION_SEALED | NAGI_REGION_NAMED);
                      }),
                      0);
    });
}

SCENARIO(keys_and_rules_on_code_deny_access, 1)
{
    constexpr int key = 3, set_mdwe = 65;
    const int file = new_file();
    linux_kernel.answers[__NR_pkey_alloc] = key;
    run([&] {
        EQ(call(__NR_pkey_alloc, 0, PKEY_DISABLE_WRITE), key);
        for (const uint64_t page : {map(page_size), map(page_size, MAP_SHARED, file)}) {
            store(page, 7);
            EQ(call(__NR_pkey_mprotect, page, page_size, read_write, key), 0);
            EQ(load(page), 7);
            EQ(try_store(page, 8), -SIGSEGV);
        }
        EQ(call(__NR_pkey_free, key), 0);
        const long code = call(__NR_mmap, 0, page_size, PROT_EXEC, anonymous, -1, 0);
        EQ(try_load(code), -SIGSEGV);
        EQ(touch(code, Access::Execute, [](std::byte*) {}), 0);
        EQ(call(__NR_prctl, set_mdwe, 1), 0);
        EQ(call(__NR_personality, READ_IMPLIES_EXEC), 0);
        EQ(call(__NR_mmap, 0, page_size, read_write, anonymous, -1, 0), -EACCES);
    });
}

SCENARIO(linux_learns_what_has_been_used, 1)
{
    run([] {
        EQ(call(__NR_prctl, PR_SET_THP_DISABLE, 1), 0);
        const uint64_t pages = map(large_page_size);
        store(pages, 7);
        store(pages + page_size, 7);
        EQ(give_own_order(NAGI_FORGET_USE, {NAGI_USE_WRITES}), 0);
        store(pages + page_size, 8);
        const nagi_page_facts facts = inquire(NAGI_INQUIRE_PAGES, pages).pages;
        EQ(facts.pages[0], NAGI_PAGE_PRESENT | NAGI_PAGE_EXCLUSIVE);
        EQ(facts.pages[1], NAGI_PAGE_PRESENT | NAGI_PAGE_EXCLUSIVE | NAGI_PAGE_CHANGED);
        EQ(facts.pages[2], 0);
        EQ(give_own_order(NAGI_FORGET_USE, {NAGI_USE_REFERENCES}), 0);
        load(pages);
        const nagi_resident_facts resident = inquire(NAGI_INQUIRE_RESIDENT, pages).resident;
        EQ(resident.total, 2 * page_size);
        EQ(resident.referenced, page_size);

        pin_to(1);
        EQ(inquire(NAGI_INQUIRE_THREAD, call(__NR_gettid)).thread.cpu, record_of(1).cpu);
        EQ(inquire(NAGI_INQUIRE_MACHINE).machine.free_pages[0], free_pages_of_partition());
        CHECK(inquire(NAGI_INQUIRE_CORE, record_of(2).cpu).core.idle_ns > 0);
    });
}

SCENARIO(first_touches_on_several_cores_are_all_counted, 10)
{
    run([] {
        EQ(call(__NR_prctl, PR_SET_THP_DISABLE, 1), 0);
        const uint64_t start = map(256 * page_size, anonymous | MAP_NORESERVE);
        pin_to(0);
        const uint64_t before = inquire(NAGI_INQUIRE_PROCESS).process.resident;
        uint64_t at = start;
        for (unsigned core = 0; core < cores.size(); core++) {
            pin_to(core);
            for (uint64_t pages = 2 + below(70); pages > 0; pages--, at += page_size)
                store(at, 7);
        }
        EQ(inquire(NAGI_INQUIRE_PROCESS).process.resident - before, at - start);
    });
}

SCENARIO(a_debugger_writes_past_rights_but_not_into_a_relative, 1)
{
    run([] {
        const uint64_t page = map(page_size);
        store(page, 7);
        EQ(call(__NR_mprotect, page, page_size, PROT_NONE), 0);
        const auto peek = [&] {
            long value = 0;
            EQ(give_own_order(NAGI_PEEK, {page, sizeof value}, &value, sizeof value), 0);
            return value;
        };
        expect_status(fork([&] {
                          long value = 8;
                          EQ(give_own_order(NAGI_POKE, {page, sizeof value}, &value, sizeof value), 0);
                          EQ(peek(), 8);
                      }),
                      0);
        EQ(peek(), 7);
    });
}

SCENARIO(a_watcher_fills_missing_pages_and_sees_writes, 30)
{
    run([] {
        const uint64_t pages = map(4 * page_size);
        unsigned writes = 0;
        own_space().watcher = [&](Space& space, const nagi_user_fault& fault) {
            const uint64_t page = nagi::align_down(fault.address);
            std::vector<long> contents(page_size / sizeof(long), 7);
            nagi_watch no_guard{};
            writes += (fault.flags & UFFD_PAGEFAULT_FLAG_WP) != 0;
            if (fault.flags & UFFD_PAGEFAULT_FLAG_WP)
                space.order(NAGI_GUARD, {page, page + page_size}, &no_guard, sizeof no_guard);
            else
                space.order(NAGI_FILL, {page, 0}, contents.data(), page_size);
        };
        nagi_watch wish{1, NAGI_REGION_WATCHED};
        EQ(give_own_order(NAGI_WATCH, {pages, pages + 4 * page_size}, &wish, sizeof wish), 0);
        in_threads(2, [&](unsigned) { EQ(load(pages), 7); });
        EQ(load_by_linux(pages + page_size), 7);
        EQ(call(__NR_mlock, pages + 2 * page_size, page_size), 0);
        EQ(give_own_order(NAGI_GUARD, {pages, pages + page_size}, &wish, sizeof wish), 0);
        store(pages, 8);
        store(pages, 9);
        EQ(writes, 1);
        EQ(call(__NR_madvise, pages, page_size, MADV_DONTNEED), 0);
        unmap(pages + page_size, page_size);
        EQ(std::ranges::count(linux_kernel.requests, NAGI_AWAIT_READERS, &nagi_request::operation), 2);
        EQ(give_own_order(NAGI_FORGET_WATCHER, {1}), 0);
        EQ(load(pages), 0);
        EQ(load(pages + 2 * page_size), 7);
    });
}

SCENARIO(linux_reaches_a_stack_that_outgrows_its_first_limit, 1)
{
    run([] {
        const uint64_t deep = nagi::align_down(raw(registers().stack)) - 512 * mebibyte;
        own_shadow().raise_stack_limit(1024 * mebibyte);
        call(__NR_getppid);
        EQ(load_by_linux(deep), 0);
        store(deep, 7);
        EQ(load_by_linux(deep), 7);
        expect_status(fork([&] { EQ(load_by_linux(deep), 7); }), 0);
    });
}

SCENARIO(a_huge_page_is_cut_as_needed, 1, {.mebibytes = 1200})
{
    run([] {
        constexpr size_t size = nagi::huge_page_size;
        const auto in_pages_of = [](size_t unit) {
            return anonymous | MAP_HUGETLB | std::countr_zero(unit) << MAP_HUGE_SHIFT;
        };
        unmap(map(size, in_pages_of(size)), size);
        const uint64_t pages = map(size, anonymous | MAP_POPULATE), last = pages + size - page_size;
        EQ(record_of(0).counters.huge_pages + record_of(1).counters.huge_pages +
               record_of(2).counters.huge_pages,
           2);
        store(last, 7);
        EQ(load_by_linux(last), 7);
        unmap(pages + page_size, page_size);
        EQ(load(last), 7);
        unmap(pages, size);
        EQ(call(__NR_munmap, map(large_page_size, in_pages_of(large_page_size)), page_size), -EINVAL);
        EQ(call(__NR_mmap, 0, 3 * size, read_write, in_pages_of(size), -1, 0), -ENOMEM);
    });
}

} // namespace sim

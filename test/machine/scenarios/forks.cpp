// Frames that are shared since a fork, and processes that share an address space.
#include "test/machine/programs.h"

namespace sim {
namespace {

long peer_call(unsigned number, int pid, uint64_t own, uint64_t theirs, size_t size = sizeof(long))
{
    return call(number, pid, pushed(std::array{own, size}), 1, pushed(std::array{theirs, size}), 1, 0);
}

} // namespace

// The parent gives up its share, by an unmap or a write. The child then owns the frame alone.
SCENARIO(a_share_is_given_up_only_when_no_core_has_it, 300)
{
    run([] {
        constexpr size_t count = 4;
        const uint64_t pages = map(count * page_size);
        for (size_t page = 0; page < count; page++)
            store(pages + page * page_size, 7);
        size_t turn = count;
        bool is_over = false;
        const int child = fork([&] {
            pin_to(2);
            for (size_t page = count; page-- > 0;) {
                while (turn > page)
                    compute(microsecond);
                compute(below(microsecond << below(8)));
                store(pages + page * page_size, 9);
            }
        });
        pin_to(1);
        uint64_t page = pages;
        const Thread reader = start([&] {
            for (; !is_over; compute(below(microsecond))) {
                const long found = try_load(page);
                CHECK(found == 7 || found == 8 || found == -SIGSEGV);
            }
        });
        for (pin_to(0); turn > 0;) {
            page = pages + (turn - 1) * page_size;
            compute(300 * microsecond);
            turn--;
            one_in(2) ? unmap(page, page_size) : store(page, 8);
        }
        expect_status(child, 0);
        is_over = true;
        join(reader);
    });
}

// Linux copies the file's page, and the LWK the other.
SCENARIO(a_child_sees_one_moment, 100)
{
    const int file = new_file();
    run([&] {
        const uint64_t first = map(page_size),
                       second = one_in(2) ? map(page_size, MAP_PRIVATE, file) : map(page_size);
        store(second, 0);
        bool is_over = false;
        const Thread writer = start([&] {
            for (long value = 1; !is_over; value++, compute(below(2 * microsecond))) {
                store(first, value);
                store(second, value);
            }
        });
        while (load(second) == 0)
            compute(10 * microsecond);
        expect_status(fork([&] {
                          const long ahead = load(first) - load(second);
                          CHECK(ahead == 0 || ahead == 1);
                      }),
                      0);
        is_over = true;
        join(writer);
    });
}

SCENARIO(a_child_that_writes_much_gets_a_large_page_again, 1)
{
    run([] {
        const uint64_t block = map(large_page_size);
        store(block + large_page_size - page_size, 7);
        expect_status(fork([&] {
                          for (size_t page = 0; page <= nagi::pages_per_large_page / 4; page++)
                              store(block + page * page_size, 1);
                          EQ(frame_at(block + large_page_size - page_size) - frame_at(block),
                             large_page_size - page_size);
                          EQ(load(block + large_page_size - page_size), 7);
                      }),
                      0);
        EQ(load(block), 0);
    });
}

SCENARIO(a_pinned_page_stays_the_parents, 20)
{
    run([] {
        const size_t size = one_in(2) ? large_page_size : page_size;
        const uint64_t pages = map(size);
        store(pages, 7);
        std::shared_ptr<Pin> pinned;
        Space& space = own_space();
        on_linux([&] { pinned = space.pin(pages, Access::Write); });
        bool is_written = false;
        const int child = fork([&] {
            while (!is_written)
                nap(100 * microsecond);
            EQ(load(pages), 7);
        });
        *pinned->bytes() = std::byte{8};
        is_written = true;
        EQ(load(pages), 8);
        expect_status(child, 0);
    });
}

SCENARIO(read_only_pages_of_a_new_child_cannot_be_written, 20)
{
    run([] {
        const uint64_t page = map(page_size);
        EQ(store_by_linux(page, 7), 0); // So the child gets a copy, which its window may show.
        EQ(call(__NR_mprotect, page, page_size, PROT_READ), 0);
        bool is_tried = false;
        const int child = fork([&] {
            while (!is_tried)
                nap(100 * microsecond);
            EQ(load(page), 7);
        });
        EQ(peer_call(__NR_process_vm_writev, child, pushed(8L), page), -EFAULT);
        is_tried = true;
        expect_status(child, 0);
    });
}

SCENARIO(peers_copy_without_linux, 20)
{
    run([] {
        const uint64_t theirs = map(3 * page_size, anonymous | MAP_NORESERVE),
                       own = map(3 * page_size, anonymous | MAP_NORESERVE);
        store(theirs, 7);
        load(theirs + page_size);
        bool is_over = false;
        const int child = fork([&] {
            while (!is_over)
                nap(100 * microsecond);
            EQ(load(theirs + 8), 8);
        });
        EQ(peer_call(__NR_process_vm_readv, child, own, theirs, 3 * page_size), 3 * page_size);
        EQ(load(own), 7);
        EQ(peer_call(__NR_process_vm_writev, child, pushed(8L), theirs + 8), 8);
        EQ(linux_kernel.calls[__NR_process_vm_readv] + linux_kernel.calls[__NR_process_vm_writev], 0);
        EQ(call(__NR_process_madvise, child, pushed(std::array{theirs, page_size}), 1, MADV_COLD, 0),
           page_size);
        EQ(call(__NR_process_madvise, call(__NR_getpid), pushed(std::array{own, page_size}), 1, MADV_DONTNEED,
                0),
           page_size);
        EQ(load(own), 0);
        EQ(load(theirs + 8), 0);
        is_over = true;
        expect_status(child, 0);
    });
}

SCENARIO(a_write_to_a_child_follows_its_exec, 20)
{
    run([] {
        constexpr uint64_t page = 0x7000'0000;
        map_at(page, page_size);
        int stage = 0;
        const auto reach = [&](int wanted) {
            while (stage < wanted)
                nap(50 * microsecond);
        };
        const Thread child = start(
            [&] {
                reach(1);
                execute([&] {
                    map_at(page, page_size);
                    stage = 2;
                    reach(3);
                    EQ(load(page), 8);
                });
            },
            CLONE_VM);
        EQ(peer_call(__NR_process_vm_writev, child.tid, pushed(7L), page), 8);
        stage = 1;
        reach(2);
        join(child);
        EQ(peer_call(__NR_process_vm_writev, child.tid, pushed(8L), page), 8);
        EQ(load(page), 7);
        stage = 3;
        expect_status(child.tid, 0);
    });
}

SCENARIO(copies_of_a_program_share_memory_but_no_heap, 15)
{
    std::set<long> heaps;
    run({.copies = 3}, [&] {
        const long heap = call(__NR_brk, 0);
        EQ(call(__NR_brk, heap + page_size), heap + page_size);
        store(heap, call(__NR_getpid));
        heaps.insert(heap);
        while (heaps.size() < 3)
            nap(100 * microsecond);
        EQ(load(*heaps.begin()), linux_kernel.processes.front().pid);
        start([] { compute(1000 * millisecond); });
        call(__NR_exit_group, 0);
    });
    for (Process& copy : linux_kernel.processes)
        EQ(await(copy), 0);
}

// All that is checked is that every page comes back, and that nothing hangs.
SCENARIO(a_kill_at_any_moment_leaves_nothing, 200)
{
    const int file = new_file();
    Process& process = launch({}, [&] {
        in_threads(3, [&](unsigned index) {
            for (;;) {
                const uint64_t pages = map(2 * page_size, index == 1 ? MAP_SHARED : anonymous, file);
                store(pages, 1);
                EQ(call(__NR_write, 1, pages, 8), 8);
                if (index == 2)
                    expect_status(one_in(2) ? fork([] {}) : start([] {}, CLONE_VM | CLONE_VFORK).tid, 0);
                else if (one_in(3))
                    join(start([] {}));
                unmap(pages, 2 * page_size);
            }
        });
    });
    pass_time(below(millisecond << below(6)));
    process.kill(SIGKILL);
    EQ(await(process), 128 + SIGKILL);
}

} // namespace sim

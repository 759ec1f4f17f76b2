// Memory that goes away while other cores, and Linux, use it.
#include "test/machine/programs.h"

namespace sim {
namespace {

constexpr uint64_t place = 0x7000'0000;

size_t any_size() { return std::array{page_size, 3 * page_size, large_page_size}[below(3)]; }

} // namespace

SCENARIO(no_core_reaches_what_is_unmapped, 150)
{
    run([] {
        bool is_over = false;
        in_threads(3, [&](unsigned index) {
            for (; index != 0 && !is_over;
                 one_in(3) ? nap(below(100 * microsecond)) : compute(below(20 * microsecond))) {
                const long found = try_load(place);
                CHECK(found == 0 || found == 7 || found == -SIGSEGV);
            }
            for (int turn = 0; index == 0 && turn < 5; turn++) {
                const size_t size = any_size();
                map_at(place, size, anonymous | (one_in(2) ? MAP_NORESERVE : 0));
                store(place, 7);
                for (int discards = 0; discards < 3; discards++, store(place, 7)) {
                    compute(below(100 * microsecond));
                    EQ(call(__NR_madvise, place, size, MADV_DONTNEED), 0);
                }
                compute(below(100 * microsecond));
                unmap(place, size);
            }
            is_over = true;
        });
    });
}

SCENARIO(a_core_that_drops_one_page_of_a_block_is_still_told_of_the_next, 5)
{
    run({.flags = NAGI_JOB_FAR_MEMORY}, [] {
        map_at(place, 2 * page_size);
        int stage = 0;
        const auto reach = [&](int wanted) {
            while (stage < wanted)
                compute(20 * microsecond);
        };
        in_threads(2, [&](unsigned index) {
            pin_to(index);
            if (index == 0) {
                store(place, 7);
                store(place + page_size, 7);
                load(place);
            }
            reach(static_cast<int>(index));
            unmap(place + (1 - index) * page_size, page_size);
            stage++;
            reach(2);
            EQ(try_load(place), -SIGSEGV);
        });
    });
}

SCENARIO(no_core_runs_what_a_frame_held_before, 20)
{
    run([] {
        const auto run_code = [] { return touch(place, Access::Execute, [](std::byte*) {}); };
        bool is_over = false;
        const Thread runner = start([&] {
            for (; !is_over; one_in(3) ? nap(below(100 * microsecond)) : compute(below(20 * microsecond)))
                run_code();
        });
        for (int turn = 0; turn < 4; turn++) {
            const size_t size = any_size();
            map_at(place, size, anonymous | (one_in(2) ? MAP_NORESERVE : 0));
            EQ(call(__NR_mprotect, place, size, read_write | PROT_EXEC), 0);
            const int child = one_in(2) ? fork([&] { EQ(run_code(), 0); }) : 0;
            store(place, 7);
            EQ(run_code(), 0);
            if (child != 0)
                expect_status(child, 0);
            unmap(place, size);
        }
        is_over = true;
        join(runner);
    });
}

SCENARIO(no_core_writes_after_mprotect, 50)
{
    run([] {
        const uint64_t page = map(page_size);
        bool is_over = false;
        const Thread writer = start([&] {
            for (long value = 1; !is_over; compute(below(5 * microsecond)))
                try_store(page, value++);
        });
        for (int turn = 0; turn < 3; turn++) {
            compute(below(200 * microsecond));
            EQ(call(__NR_mprotect, page, page_size, PROT_READ), 0);
            const long value = load(page);
            compute(20 * microsecond);
            EQ(load(page), value);
            EQ(call(__NR_mprotect, page, page_size, read_write), 0);
        }
        is_over = true;
        join(writer);
    });
}

SCENARIO(linux_never_reaches_what_is_unmapped, 200)
{
    run([] {
        Space& space = own_space();
        const Meanwhile writer([&] {
            long value = 7;
            space.copy(&value, place, sizeof value, Access::Write);
        });
        for (int turn = 0; turn < 8; turn++) {
            const size_t size = any_size();
            map_at(place, size);
            compute(below(30 * microsecond));
            if (one_in(2))
                EQ(call(__NR_madvise, place, size, MADV_DONTNEED), 0);
            unmap(place, size);
        }
    });
}

// What was backed ahead may be taken back at any moment, but not once it has been touched.
SCENARIO(a_first_touch_is_not_lost_to_a_shortage, 150)
{
    run([] {
        Space& space = own_space();
        const Meanwhile shortage([&] { space.order(NAGI_SHED, {false}); });
        pin_to(0);
        for (int turn = 0; turn < 6; turn++) {
            const uint64_t pages = map(8 * page_size);
            for (uint64_t at = pages; at < pages + 8 * page_size;
                 at += page_size, compute(below(20 * microsecond)))
                store(at, 5);
            for (uint64_t at = pages; at < pages + 8 * page_size; at += page_size)
                EQ(load(at), 5);
            unmap(pages, 8 * page_size);
        }
    });
}

SCENARIO(a_pinned_page_outlives_its_owner_and_its_user, 20)
{
    std::shared_ptr<Pin> pinned;
    const bool unmaps = one_in(2);
    run([&] {
        const size_t size = any_size();
        const uint64_t pages = map(size);
        store(pages, 7);
        Space& space = own_space();
        on_linux([&] { pinned = space.pin(pages, Access::Write); });
        if (unmaps)
            unmap(pages, size);
    });
    CHECK(hide_quarantine());
    may_zero_free_pages = true;
    give_order_to_all({NAGI_CHANGE_HANDS, {one_in(2)}});
    EQ(*pinned->bytes(), 7);

    // Once it is free, the next change of hands wipes it.
    const PhysAddr page = std::exchange(pinned, nullptr)->page();
    CHECK(drain_quarantine());
    give_order_to_all({NAGI_CHANGE_HANDS, {false}});
    may_zero_free_pages = false;
    CHECK(is_wiped(page));
}

SCENARIO(no_write_to_a_file_is_lost_while_linux_moves_its_pages, 150)
{
    const int file = new_file();
    File& pages = *linux_kernel.files[file];
    constexpr unsigned threads = 3, turns = 12;
    {
        const Meanwhile compaction([&] { pages.migrate(below(2)); });
        run([&] {
            const uint64_t counters = map(2 * page_size, MAP_SHARED, file);
            in_threads(threads, [&](unsigned) {
                for (unsigned turn = 0; turn < turns; turn++, compute(below(20 * microsecond))) {
                    load(counters + below(2) * page_size);
                    update(counters + turn % 2 * page_size, [](uint32_t count) { return count + 1; });
                }
            });
        });
    }
    EQ(pages.word(0) + pages.word(page_size), threads * turns);
}

SCENARIO(an_access_finds_the_old_mapping_or_the_new, 100)
{
    const int file = new_file();
    linux_kernel.files[file]->word(0) = 7;
    run([&] {
        map_at(place, page_size);
        bool is_over = false;
        const Thread reader = start([&] {
            for (; !is_over; compute(below(10 * microsecond)))
                EQ(load(place) % 7, 0);
        });
        for (int turn = 0; turn < 4; turn++) {
            map_at(place, page_size, MAP_SHARED, file);
            map_at(place, page_size);
        }
        is_over = true;
        join(reader);
    });
}

SCENARIO(what_linux_mapped_above_the_window_can_be_changed, 1)
{
    const int file = new_file();
    linux_kernel.files[file]->word(0) = 7;
    run([&] {
        constexpr uint64_t ring = window_end + mebibyte;
        Space& space = own_space();
        on_linux([&] {
            space.map(Range::at(UserAddr{ring}, page_size), linux_kernel.files[file], 0, read_write, true);
        });
        EQ(load(ring), 7);
        EQ(call(__NR_mprotect, ring, page_size, PROT_READ), 0);
        EQ(try_store(ring, 1), -SIGSEGV);
        unmap(ring, 2 * page_size);
        EQ(try_load(ring), -SIGSEGV);
    });
}

} // namespace sim

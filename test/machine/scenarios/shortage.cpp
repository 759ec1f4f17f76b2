// Memory that runs out, is paged out, or goes bad.
#include <linux/prctl.h>

#include "test/machine/programs.h"

namespace sim {
namespace {

constexpr Shape small{.mebibytes = 24};

void fill_blocks(uint64_t start, size_t size, long salt)
{
    for (size_t offset = 0; offset < size; offset += large_page_size)
        store(start + offset, salt + static_cast<long>(offset));
}

void check_blocks(uint64_t start, size_t size, long salt)
{
    for (size_t offset = 0; offset < size; offset += large_page_size)
        EQ(one_in(4) ? load_by_linux(start + offset) : load(start + offset),
           salt + static_cast<long>(offset));
}

void fill_pages(size_t size)
{
    const uint64_t start = map(size);
    for (size_t offset = 0; offset < size; offset += page_size)
        store(start + offset, 7);
}

} // namespace

// One core, since another could still have frames in its cache.
SCENARIO(memory_that_only_holds_zeros_is_given_back_before_a_kill, 1, {.cores = 1, .mebibytes = 24})
{
    run([] {
        constexpr size_t sparse = 16 * mebibyte;
        const uint64_t blocks = map(sparse);
        fill_blocks(blocks, sparse, 1);
        fill_pages(12 * mebibyte);
        check_blocks(blocks, sparse, 1);
    });
    EQ(await(launch({}, [] { fill_pages(32 * mebibyte); })), 128 + SIGKILL);
}

SCENARIO(no_core_keeps_a_stock_while_another_runs_out, 1, {.cores = 2, .mebibytes = 40})
{
    const auto fill_small_pages_on = [](unsigned core, size_t size) {
        pin_to(core);
        EQ(call(__NR_prctl, PR_SET_THP_DISABLE, 1), 0);
        fill_pages(size);
    };
    run([&] {
        do
            fill_small_pages_on(1, 32 * page_size);
        while (record_of(1).stocked_pages < nagi::pages_per_large_page / 2);
    });
    EQ(await(launch({}, [&] { fill_small_pages_on(0, 48 * mebibyte); })), 128 + SIGKILL);
    EQ(record_of(1).stocked_pages, 0);
}

SCENARIO(copies_that_are_still_alike_are_shared_again, 30)
{
    run([] {
        const uint64_t page = map(page_size);
        store(page, 7);
        EQ(load_by_linux(page), 7);
        const PhysAddr original = frame_at(page);
        Space& parent = own_space();
        expect_status(fork([&] {
                          CHECK(frame_at(page) != original);
                          Space& space = own_space();
                          on_linux([&] {
                              parent.let_go(Range::around(UserAddr{page}, large_page_size));
                              space.order(NAGI_SHED, {true});
                          });
                          EQ(frame_at(page), original);
                          store(page, 8);
                      }),
                      0);
        EQ(load(page), 7);
    });
}

SCENARIO(a_limit_ends_only_a_job_that_passes_it, 1)
{
    const Job limited{.limit = 8 * mebibyte};
    run(limited, [] {
        map(64 * mebibyte);
        EQ(call(__NR_mlock, map(mebibyte), mebibyte), 0);
        fill_pages(3 * mebibyte);
    });
    EQ(await(launch(limited, [] { fill_pages(12 * mebibyte); })), 128 + SIGKILL);
}

SCENARIO(a_job_twice_the_size_of_its_memory_keeps_every_byte, 15, small)
{
    run({.flags = NAGI_JOB_FAR_MEMORY | one_in(3) * uint64_t{NAGI_JOB_ONE_TABLE}}, [] {
        constexpr size_t share = 16 * mebibyte;
        const uint64_t blocks = map(3 * share);
        in_threads(3, [&](unsigned index) {
            fill_blocks(blocks + index * share, share, index);
            check_blocks(blocks + index * share, share, index);
        });
        expect_status(fork([&] { check_blocks(blocks, share, 0); }), 0);
    });
}

SCENARIO(a_bad_page_costs_only_itself, 40)
{
    run([] {
        const uint64_t pages = map(one_in(2) ? large_page_size : 2 * page_size), bad = pages + page_size;
        store(pages, 7);
        store(bad, 7);
        if (one_in(2))
            EQ(load_by_linux(bad), 7);
        bool is_retired = false;
        const int child = fork([&] {
            while (!is_retired)
                nap(200 * microsecond);
            EQ(load(pages), 7);
        });
        EQ(trap({nagi::arch::Exception::BadMemory, {}, frame_at(bad)}), SIGBUS);
        is_retired = true;
        EQ(try_load(bad), -SIGBUS);
        EQ(load(pages), 7);
        expect_status(child, 0);
    });
}

SCENARIO(a_bad_page_of_far_memory_is_lost_too, 1)
{
    run({.flags = NAGI_JOB_FAR_MEMORY}, [] {
        const uint64_t block = map(large_page_size);
        store(block, 7);
        EQ(call(__NR_madvise, block, large_page_size, MADV_PAGEOUT), 0);
        const uint64_t loan = own_space().job.loans.at(0);
        on_linux([&] { give_order_to_all({NAGI_RETIRE_FAR_PAGE, {loan, 1}}); });
        EQ(load(block), 7);
        EQ(try_load(block + page_size), -SIGBUS);
    });
}

} // namespace sim

// A card's writes to Linux's memory, and what it refuses.
#include <mutex>

#include "test/machine/programs.h"

namespace sim {
namespace {

using nagi::Errno, nagi::ProgramMemory, nagi::Result;

int new_file_across()
{
    const int file = new_file();
    linux_kernel.files[file]->lies_across = true;
    return file;
}

int add_with_lock(uint64_t address)
{
    return touch_across(address, [&](ProgramMemory& memory) {
        return Result<void>(memory.operate(UserAddr{address}, {NAGI_ATOMIC_ADD, 8, {1, 0}}).error());
    });
}

// `faulting` is that of its bytes which lies across.
int add_plainly(uint64_t address, uint64_t faulting, uint64_t amount,
                uint64_t chosen = ProgramMemory::every_byte)
{
    return touch_across(faulting, [&](ProgramMemory& memory) -> Result<void> {
        uint64_t value = 0;
        TRY(memory.read(UserAddr{address}, std::as_writable_bytes(std::span(&value, 1))));
        value += amount;
        return memory.write(UserAddr{address}, std::as_bytes(std::span(&value, 1)), chosen);
    });
}

bool was_explained(nagi_obstacle obstacle)
{
    return std::ranges::any_of(linux_kernel.requests, [&](const nagi_request& request) {
        return request.operation == NAGI_EXPLAIN && request.args[0] == obstacle;
    });
}

} // namespace

SCENARIO(no_write_across_is_lost_while_linux_moves_the_page, 20, {.is_card = true})
{
    const int number = new_file_across();
    File& file = *linux_kernel.files[number];
    uint64_t added_by_linux = 0;
    run([&] {
        const uint64_t page = map(page_size, MAP_SHARED, number);
        const Meanwhile moving([&] {
            if (one_in(4))
                file.migrate(0);
            const std::scoped_lock held(Space::mappings_lock);
            file.word(0)++;
            added_by_linux++;
        });
        in_threads(2, [&](unsigned thread) {
            const uint64_t own = page + 8 + size_t{8} * thread;
            for (int round = 0; round < 5; round++) {
                EQ(add_with_lock(page), 0);
                EQ(add_plainly(own, own, 1), 0);
            }
        });
    });
    EQ(file.word(0), added_by_linux + 10);
    EQ(file.word(8), 5);
    EQ(file.word(16), 5);
}

SCENARIO(a_write_across_two_pages_is_made_whole_or_not_at_all, 2, {.is_card = true})
{
    const int file = new_file_across();
    run([&] {
        constexpr uint64_t ones = 0x0101'0101'0101'0101;
        const uint64_t across = map(2 * page_size), own = across + page_size, word = own - 4;
        map_at(across, page_size, MAP_SHARED, file);
        EQ(add_plainly(word, word, ones), 0);
        EQ(add_plainly(word, word, ones, 0b1010'0110), 0);
        EQ(load(word), 0x0201'0201'0102'0201);

        EQ(call(__NR_mprotect, own, page_size, PROT_READ), 0);
        EQ(add_plainly(word, word, ones), SIGSEGV);
        EQ(load(word), 0x0201'0201'0102'0201);
        EQ(add_plainly(word, word, ones, 0b1111), 0);
        EQ(load(word), 0x0201'0201'0203'0302);

        EQ(call(__NR_mprotect, across, page_size, PROT_READ), 0);
        EQ(add_plainly(across, across, 1), SIGSEGV);
        EQ(add_with_lock(across), SIGSEGV);
    });
}

SCENARIO(the_lwk_writes_across_for_a_call, 2, {.is_card = true})
{
    const int file = new_file_across();
    run([&] {
        const uint64_t page = map(page_size, MAP_SHARED, file), own = pushed(0L);
        EQ(call(__NR_rt_sigprocmask, SIG_SETMASK, pushed(0x300L << 32), 0, 8), 0);
        EQ(call(__NR_rt_sigprocmask, SIG_BLOCK, 0, page, 8), 0);
        EQ(call(__NR_futex, own, FUTEX_WAKE_OP_PRIVATE, 1, 1, page, FUTEX_OP(FUTEX_OP_ADD, 7, 0, 0)), 0);
        EQ(load(page), (0x300L << 32) + 7);
    });
}

SCENARIO(a_card_says_why_it_refuses, 1, {.is_card = true})
{
    const int file = new_file_across();
    run([&] {
        const uint64_t page = map(page_size, MAP_SHARED, file), own = pushed(0L);
        EQ(touch_across(page, [](ProgramMemory&) { return Result<void>(Errno::NotSupported); }), SIGBUS);
        EQ(add_with_lock(page + 4), SIGBUS);
        EQ(call(__NR_futex, own, FUTEX_LOCK_PI_PRIVATE), -ENOSYS);
        EQ(call(__NR_futex, page, FUTEX_CMP_REQUEUE_PI, 1, 1, own), -ENOSYS);
        EQ(call(__NR_futex, page, FUTEX_WAKE_OP, 1, 1, own), -EINVAL);
        EQ(call(NAGI_SYS_PLACE_NEXT_THREAD, 1), -EOPNOTSUPP);
        EQ(call(__NR_io_uring_setup, 1, pushed(std::array{0, 0, 1 << 14})), -EINVAL);
    });
    for (const auto obstacle :
         {NAGI_OBSTACLE_UNKNOWN_STORE, NAGI_OBSTACLE_SPLIT_ATOMIC, NAGI_OBSTACLE_PRIORITY_FUTEX,
          NAGI_OBSTACLE_FUTEX_OPERATION, NAGI_OBSTACLE_UTILITY_THREAD, NAGI_OBSTACLE_OWN_RING})
        CHECK(was_explained(obstacle));
}

} // namespace sim

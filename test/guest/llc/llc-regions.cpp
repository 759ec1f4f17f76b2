#include "test/guest/llc/ranks.h"

namespace {

uint64_t in_data[1024] = {1};

uint64_t fetch(const llc_key& key, size_t offset, llc_atomic_op op, uint64_t operand, uint64_t expected = 0)
{
    uint64_t before = 0;
    WORKS(llc_atomic(llc, 0, &key, offset, op, operand, expected, &before, nullptr));
    return before;
}

void check_key_is_dead(const llc_key& key, char* buffer)
{
    for (const size_t size : {size_t{8}, 64 * KiB}) {
        GIVES(llc_put(llc, 0, &key, 0, buffer, size, nullptr), EACCES);
        GIVES(llc_get(llc, 0, &key, 0, buffer, size, nullptr), EACCES);
    }
    GIVES(llc_atomic(llc, 0, &key, 0, LLC_ADD, 1, 0, nullptr, nullptr), EACCES);
}

} // namespace

CASE(puts_and_gets_need_no_call_by_the_owner)
{
    with_ranks(2, [] {
        char* const memory = map(2 * MiB);
        const llc_key key = publish(0, memory + 3, 2 * MiB - 3);
        for (const size_t size : sizes) {
            char* const back = map(size + 1);
            if (me == 1) {
                WORKS(llc_put(llc, 0, &key, 10, filled(size, size), size, nullptr));
                WORKS(llc_get(llc, 0, &key, 10, back, size, nullptr));
            }
            meet();
            const char* const result = me == 0 ? memory + 13 : back;
            CHECK(holds(result, size, size) && result[size] == 0 && memory[12] == 0);
            meet();
        }
    });
}

CASE(a_notice_comes_after_its_data)
{
    with_ranks(2, [] {
        char* const memory = map(512 * KiB);
        const llc_key key = publish(0, memory, 512 * KiB);
        for (int round = 0; round < rounds(); ++round) {
            if (me == 1) {
                fill(memory, 512 * KiB, round);
                WORKS(llc_put_notify(llc, 0, &key, 0, memory, 512 * KiB, round, nullptr));
            } else {
                WORKS(llc_receive(llc, LLC_ANY_PEER, round, 0, nullptr, 0, nullptr));
                HOLDS(memory, 512 * KiB, round);
            }
            meet();
        }
    });
}

CASE(each_atomic_does_what_its_name_says)
{
    with_ranks(2, [] {
        const llc_key key = publish(0, in_data, sizeof in_data);
        if (me == 0)
            return;
        EQ(fetch(key, 0, LLC_ADD, 11), 1);
        EQ(fetch(key, 0, LLC_AND, 6), 12);
        EQ(fetch(key, 0, LLC_OR, 3), 4);
        EQ(fetch(key, 0, LLC_XOR, 9), 7);
        EQ(fetch(key, 0, LLC_SWAP, 20), 14);
        EQ(fetch(key, 0, LLC_COMPARE_SWAP, 30, 21), 20);
        EQ(fetch(key, 0, LLC_COMPARE_SWAP, 30, 20), 20);
        EQ(fetch(key, 0, LLC_ADD, 0), 30);
    });
}

CASE(atomics_lose_nothing_against_the_owners_own)
{
    with_ranks(3, [] {
        auto& word = *reinterpret_cast<std::atomic<uint64_t>*>(map(page));
        const llc_key key = publish(0, &word, 8);
        const uint64_t each = 20 * rounds();
        uint64_t own = 0;
        for (uint64_t count = 0; count < each; ++count)
            fetch(key, 0, LLC_ADD, 1UL << 40);
        for (; me == 0 && word >> 40 < 3 * each; ++own) {
            ++word;
            if (own % 1000 == 0)
                sched_yield();
        }
        CHECK(me != 0 || word == (3 * each << 40) + own);
    });
}

CASE(a_wrong_access_is_refused_and_does_nothing)
{
    with_ranks(3, [] {
        char *const memory = map(2 * page), *const data = filled(2 * page, 1);
        const llc_key key = publish(0, memory, page), fixed = publish(0, memory, page, LLC_READ_ONLY);
        GIVES(llc_put(llc, 0, &key, 1, data, page, nullptr), ERANGE);
        CONTAINS(llc_error(), text("%zu bytes at offset 1 do not fit a region of %zu", page, page));
        GIVES(llc_put(llc, 0, &key, SIZE_MAX, data, 2, nullptr), ERANGE);
        GIVES(llc_get(llc, 0, &key, 2, data, SIZE_MAX, nullptr), ERANGE);
        GIVES(llc_atomic(llc, 0, &key, page, LLC_ADD, 1, 0, nullptr, nullptr), ERANGE);
        GIVES(llc_atomic(llc, 0, &key, 4, LLC_ADD, 1, 0, nullptr, nullptr), EINVAL);
        GIVES(llc_put(llc, 0, &fixed, 0, data, 8, nullptr), EACCES);
        GIVES(llc_atomic(llc, 0, &fixed, 0, LLC_ADD, 1, 0, nullptr, nullptr), EACCES);
        GIVES(llc_put(llc, 1, &key, 0, data, 8, nullptr), EACCES);
        for (size_t bit = 0; bit < 8 * sizeof key; ++bit) {
            llc_key damaged = key;
            damaged.words[bit / 64] ^= 1UL << bit % 64;
            GIVES(llc_put(llc, 0, &damaged, 0, data, 8, nullptr), EACCES);
        }
        WORKS(llc_get(llc, 0, &fixed, 0, data, page, nullptr));
        meet();
        IS_ZERO(data, page);
        IS_ZERO(memory, 2 * page);
    });
}

CASE(a_key_ends_with_its_region_or_its_mapping)
{
    with_ranks(2, [] {
        enum { Deregister, Unmap, UnmapOnePage, MapOver, Move, Empty, Ways };
        constexpr size_t size = 64 * KiB;
        for (int way = 0; way < Ways; ++way) {
            char* const memory = me == 0 ? map(size) : filled(size, 1);
            llc_region* region = nullptr;
            const llc_key key = publish(0, memory, size, 0, &region);
            if (me == 1) {
                WORKS(llc_get(llc, 0, &key, 0, map(page), 8, nullptr));
                WORKS(llc_send(llc, 0, 0, nullptr, 0, nullptr));
                WORKS(llc_receive(llc, 0, 0, 0, nullptr, 0, nullptr));
                check_key_is_dead(key, memory);
                meet();
                continue;
            }
            WORKS(llc_receive(llc, 1, 0, 0, nullptr, 0, nullptr));
            if (way == Deregister)
                WORKS(llc_deregister(llc, region));
            else if (way == Unmap || way == UnmapOnePage)
                OK(munmap(memory, way == Unmap ? size : page));
            else if (way == Move)
                OK(mremap(memory, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, map(size)));
            else if (way == Empty)
                OK(madvise(memory, size, MADV_DONTNEED));
            if (way != Deregister && way != Empty)
                map_at(memory, way == UnmapOnePage ? page : size);
            WORKS(llc_send(llc, 1, 0, nullptr, 0, nullptr));
            meet();
            IS_ZERO(memory, size);
        }
    });
}

CASE(a_dead_key_harms_no_other_request)
{
    with_ranks(2, [] {
        constexpr int count = 12;
        char *const memory = map(count * page), *const data = filled(count * page, 4);
        llc_region* region = nullptr;
        const llc_key dead = publish(0, memory, page, 0, &region), live = publish(0, memory, count * page);
        if (me == 0)
            WORKS(llc_deregister(llc, region));
        meet();
        llc_request* requests[2][count];
        for (int index = 0; index < count && me == 1; ++index) {
            WORKS(llc_put(llc, 0, &live, index * page, data + index * page, page, &requests[0][index]));
            WORKS(llc_get(llc, 0, index % 4 == 1 ? &dead : &live, 0, map(page), 8, &requests[1][index]));
        }
        for (int index = 0; index < count && me == 1; ++index) {
            WORKS(llc_wait(llc, requests[0][index], nullptr));
            GIVES(llc_wait(llc, requests[1][index], nullptr), index % 4 == 1 ? EACCES : 0);
        }
        meet();
        CHECK(me == 1 || holds(memory, count * page, 4));
    });
}

CASE(no_put_lands_once_the_region_has_ended)
{
    with_ranks(2, [] {
        constexpr size_t size = 128 * KiB;
        for (int round = 0; round < 2 * rounds(); ++round) {
            char* const memory = me == 0 ? map(size) : filled(size, 1);
            llc_region* region = nullptr;
            const llc_key key = publish(0, memory, size, 0, &region);
            if (me == 0) {
                IDLE_UNTIL(*static_cast<volatile char*>(memory) != 0);
                if (round % 2 == 0) {
                    WORKS(llc_deregister(llc, region));
                    memset(memory, 0, size);
                } else {
                    OK(munmap(memory, size));
                    map_at(memory, size);
                }
            } else {
                int result = 0;
                while (result == 0)
                    result = llc_put(llc, 0, &key, 0, memory, size, nullptr);
                CHECK(result == -EACCES || (result == -EFAULT && round % 2 == 1));
            }
            meet();
            if (me == 0)
                IS_ZERO(memory, size);
        }
    });
}

// Linux may give one thread an address before it has told of another's unmap there.
CASE(an_earlier_unmap_at_its_address_ends_no_region_and_no_pin)
{
    with_ranks(2, [] {
        constexpr size_t size = 16 * KiB;
        in_threads(3, [](int thread) {
            for (int round = 0; round < 3 * rounds(); ++round) {
                char* const memory = map(size);
                llc_region* region = nullptr;
                llc_key key{};
                long word = 0;
                fill(memory, size, me == 0 ? round + thread : -1);
                WORKS(llc_register(llc, memory, size, 0, &region, &key));
                WORKS(me == 0 ? llc_send(llc, 1, thread, memory, size, nullptr)
                              : llc_receive(llc, 0, thread, 0, memory, size, nullptr));
                HOLDS(memory, size, round + thread);
                WORKS(llc_get(llc, me, &key, 0, &word, 8, nullptr));
                OK(munmap(memory, size));
                WORKS(llc_deregister(llc, region));
            }
        });
    });
}

CASE(a_key_ends_with_static_memory_too)
{
    with_ranks(1, [] {
        alignas(most_page) static char zeroed[4 * most_page];
        const llc_key key = publish(0, zeroed + 2 * page, page);
        OK(madvise(zeroed + 2 * page, page, MADV_DONTNEED));
        GIVES(llc_put(llc, 0, &key, 0, zeroed, 8, nullptr), EACCES);
    });
}

CASE(memory_that_cannot_be_a_region_is_refused)
{
    with_ranks(1, [] {
        llc_region* region = nullptr;
        llc_key key{};
        char* const holed = map(3 * page);
        OK(munmap(holed + page, page));
        GIVES(llc_register(llc, holed, 3 * page, 0, &region, &key), EFAULT);
        GIVES(llc_register(llc, map(page, PROT_NONE), page, LLC_READ_ONLY, &region, &key), EFAULT);
        GIVES(llc_register(llc, map(page, PROT_READ), page, 0, &region, &key), EACCES);
        WORKS(llc_register(llc, nullptr, 0, 0, &region, &key));
        GIVES(llc_put(llc, 0, &key, 0, holed, 1, nullptr), ERANGE);
        GIVES(llc_register(llc, holed, SIZE_MAX, 0, &region, &key), EINVAL);
        GIVES(llc_register(llc, holed, page, 4, &region, &key), EINVAL);

        char* const file = map(page, PROT_READ, MAP_SHARED, OK(open(own_path, O_RDONLY)));
        GIVES(llc_register(llc, file, page, LLC_READ_ONLY, &region, &key), EOPNOTSUPP);
        WORKS(llc_register(llc, file, page, LLC_READ_ONLY | LLC_STAYS_MAPPED, &region, &key));
        WORKS(llc_get(llc, 0, &key, 1, holed, 3, nullptr));
        SAME_TEXT(holed, "ELF");
    });
}

CASE(the_stack_the_heap_and_shared_memory_can_be_regions)
{
    with_ranks(2, [] {
        long on_stack = 0, *const on_heap = static_cast<long*>(calloc(1, 8));
        for (long* const word : {&on_stack, on_heap, shared<long>()}) {
            const llc_key key = publish(0, word, 8);
            const long value = 5;
            if (me == 1)
                WORKS(llc_put(llc, 0, &key, 0, &value, 8, nullptr));
            meet();
            EQ(*word, me == 0 ? value : 0);
        }
        free(on_heap);
    });
}

CASE(the_programs_own_faults_still_reach_it)
{
    const auto guard_and_fault = [] {
        with_ranks(1, [] {
            const llc_key key = publish(0, in_data, 8);
            fetch(key, 0, LLC_ADD, 1);
            *static_cast<volatile char*>(map(page, PROT_NONE)) = 1;
        });
    };
    DIES(spawn([&] {
             signal(SIGSEGV, SIG_DFL);
             set_limit(RLIMIT_CORE, 0);
             guard_and_fault();
         }),
         SIGSEGV);
    EXITS(spawn([&] {
              handle(SIGSEGV, [](int) { _exit(7); });
              guard_and_fault();
          }),
          7);
}

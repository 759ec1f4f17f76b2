// The registers that only some processors have: AVX-512's upper ones and masks, and AMX's tiles.
// The compiler uses none of them, so they keep their values from one piece of assembly to the next.
#include "test/guest/behaviour/support.h"

#include <asm/prctl.h>
#include <sys/auxv.h>
#include <ucontext.h>

#define EACH_UPPER(instruction)                                                                              \
    ".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" instruction "\n.endr\n"
#define EACH_OF_EIGHT(instruction) ".irp n,0,1,2,3,4,5,6,7\n" instruction "\n.endr\n"

namespace {

constexpr int tile_feature = 18;
constexpr uint64_t tile_data = 1 << tile_feature;
constexpr size_t upper_size = 16 * 64 + 8 * 8, tiles_size = 8 * 8 * 8, tile_state_size = 8 * KiB,
                 small_stack = 8 * KiB;

uint64_t vector_features(int question)
{
    uint64_t features = 0;
    OK(syscall(SYS_arch_prctl, question, &features));
    return features;
}

long ask_for_tiles() { return syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, tile_feature); }
bool may_use_tiles() { return (vector_features(ARCH_GET_XCOMP_PERM) & tile_data) != 0; }

void need_tiles()
{
    if (!(vector_features(ARCH_GET_XCOMP_SUPP) & tile_data))
        skip("needs AMX");
}

// glibc's string functions use the upper registers too, so only plain system calls may come between.
struct Upper {
    static void prepare()
    {
        if (!__builtin_cpu_supports("avx512bw"))
            skip("needs AVX-512");
    }
    static void load(uint64_t seed)
    {
        uint64_t words[upper_size / 8];
        fill(words, upper_size, seed);
        asm volatile(EACH_UPPER("vmovups (\\n-16)*64(%0), %%zmm\\n")
                         EACH_OF_EIGHT("kmovq 1024+\\n*8(%0), %%k\\n")
                     :
                     : "r"(words)
                     : "memory");
    }
    static void check(uint64_t seed)
    {
        uint64_t words[upper_size / 8];
        asm volatile(EACH_UPPER("vmovups %%zmm\\n, (\\n-16)*64(%0)")
                         EACH_OF_EIGHT("kmovq %%k\\n, 1024+\\n*8(%0)")
                     :
                     : "r"(words)
                     : "memory");
        HOLDS(words, upper_size, seed);
    }
};

// Bochs 3.0 saves only eight rows of a tile, and swaps its height and its width.
struct Tiles {
    struct alignas(64) Shapes {
        uint8_t palette = 1, unused[15]{};
        uint16_t row_bytes[16]{8, 8, 8, 8, 8, 8, 8, 8};
        uint8_t rows[16]{8, 8, 8, 8, 8, 8, 8, 8};
    };

    static void prepare()
    {
        need_tiles();
        OK(ask_for_tiles());
    }
    static bool have_shapes()
    {
        constexpr uint32_t tile_shapes = 1 << 17;
        uint32_t in_use = 0;
        asm volatile("xgetbv" : "=a"(in_use) : "c"(1) : "rdx");
        return (in_use & tile_shapes) != 0;
    }
    static void give_shapes()
    {
        const Shapes shapes;
        asm volatile("ldtilecfg %0" : : "m"(shapes));
    }
    static void load(uint64_t seed)
    {
        uint64_t words[tiles_size / 8];
        fill(words, tiles_size, seed);
        give_shapes();
        asm volatile(EACH_OF_EIGHT("tileloadd \\n*64(%0,%1), %%tmm\\n") : : "r"(words), "r"(8L) : "memory");
    }
    static void store(void* to)
    {
        asm volatile(EACH_OF_EIGHT("tilestored %%tmm\\n, \\n*64(%0,%1)") : : "r"(to), "r"(8L) : "memory");
    }
    static void check(uint64_t seed)
    {
        uint64_t words[tiles_size / 8];
        store(words);
        HOLDS(words, tiles_size, seed);
    }
    static void check_empty()
    {
        uint64_t words[tiles_size / 8];
        store(words);
        IS_ZERO(words, tiles_size);
    }
};

template <class Registers> void take_turns(uint64_t seed)
{
    const timespec moment = as_timespec(millisecond);
    const unsigned long cpus[] = {1UL << cpu_at(0), 1UL << cpu_at(1)};
    for (int round = 0; round < 2 * rounds(); round++) {
        Registers::load(seed + round);
        syscall(SYS_sched_setaffinity, 0, sizeof cpus[0], &cpus[round % 2]);
        syscall(SYS_sched_yield);
        syscall(SYS_nanosleep, &moment, nullptr);
        syscall(SYS_getpgrp);
        Registers::check(seed + round);
    }
}

// More address spaces than a core keeps tags for, and threads in one of them.
template <class Registers> void survive_switches()
{
    Registers::prepare();
    pid_t children[5];
    for (pid_t& child : children)
        child = spawn([] { take_turns<Registers>(uint64_t(getpid()) << 32); });
    in_threads(3, [](int index) { take_turns<Registers>(uint64_t(index) << 20); });
    for (const pid_t child : children)
        EXITS(child, 0);
}

template <class Registers> void survive_nested_handlers()
{
    Registers::prepare();
    handle(SIGUSR2, [](int) {
        Registers::load(3 << 20);
        caught[SIGUSR2]++;
    });
    handle(SIGUSR1, [](int) {
        Registers::load(2 << 20);
        syscall(SYS_kill, syscall(SYS_getpid), SIGUSR2);
        Registers::check(2 << 20);
    });
    Registers::load(1 << 20);
    syscall(SYS_kill, syscall(SYS_getpid), SIGUSR1);
    Registers::check(1 << 20);
    EQ(caught[SIGUSR2], 1);
}

long set_signal_stack(size_t size)
{
    const stack_t stack = {map(size), 0, size};
    return sigaltstack(&stack, nullptr);
}

// The kernel's description of a frame's vector state, and the XSAVE header after it.
struct FrameVectors {
    uint32_t magic, extended_size;
    uint64_t features;
    uint32_t size, unused[7];
    uint64_t present;
};

FrameVectors& vectors_in(void* context)
{
    constexpr size_t offset = 464;
    auto* area = reinterpret_cast<char*>(static_cast<ucontext_t*>(context)->uc_mcontext.fpregs);
    return *reinterpret_cast<FrameVectors*>(area + offset);
}

} // namespace

CASE(upper_vectors_survive_switches) { survive_switches<Upper>(); }
CASE(upper_vectors_survive_handlers) { survive_nested_handlers<Upper>(); }
CASE(tiles_survive_switches) { survive_switches<Tiles>(); }
CASE(tiles_survive_handlers) { survive_nested_handlers<Tiles>(); }

CASE(fork_copies_upper_vectors)
{
    Upper::prepare();
    Upper::load(7);
    const pid_t child = syscall(SYS_fork);
    Upper::check(7);
    if (child == 0)
        _exit(0);
    EXITS(child, 0);
}

CASE(children_get_the_shapes_of_tiles_but_no_data)
{
    Tiles::prepare();
    Tiles::load(7);
    const auto look = [] {
        CHECK(may_use_tiles() && Tiles::have_shapes());
        Tiles::check_empty();
    };
    EXITS(spawn(look), 0);
    join(start(look));
    Tiles::check(7);
}

CASE(handler_starts_without_tiles)
{
    Tiles::prepare();
    handle(SIGUSR1, [](int, siginfo_t*, void* context) {
        CHECK(!Tiles::have_shapes());
        CHECK(vectors_in(context).features & vectors_in(context).present & tile_data);
        caught[SIGUSR1]++;
    });
    Tiles::load(7);
    raise(SIGUSR1);
    EQ(caught[SIGUSR1], 1);
}

CASE(tiles_that_a_handler_used_first_end_with_it)
{
    Tiles::prepare();
    handle(SIGUSR1, [](int) { Tiles::load(7); });
    Tiles::give_shapes();
    raise(SIGUSR1);
    Tiles::check_empty();
}

CASE(tiles_need_permission)
{
    need_tiles();
    CHECK(!may_use_tiles());
    const auto use = [](void*) { Tiles::load(7); };
    EQ(fault_of(use), SIGILL);
    EQ(last_signal.si_code, ILL_ILLOPC);
    FAILS(syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, tile_feature - 1), EOPNOTSUPP);
    FAILS(syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, 64), EINVAL);
    join(start([] { OK(ask_for_tiles()); }));
    CHECK(may_use_tiles());
    EQ(fault_of(use), 0);
}

ROLE(has_no_tiles) { CHECK(!may_use_tiles() && !Tiles::have_shapes()); }

CASE(exec_ends_the_permission)
{
    Tiles::prepare();
    const pid_t child = spawn([] {
        Tiles::load(7);
        exec_role("has_no_tiles");
    });
    EXITS(child, 0);
}

CASE(tiles_and_a_small_signal_stack_exclude_each_other)
{
    need_tiles();
    // Under Bochs, Linux does not know of the tiles.
    const size_t told = getauxval(AT_MINSIGSTKSZ),
                 large_stack = told > small_stack ? told : told + tile_state_size + KiB;
    OK(set_signal_stack(small_stack));
    count_signal(SIGUSR1, SA_ONSTACK);
    raise(SIGUSR1);
    join(start([] { FAILS(ask_for_tiles(), ENOSPC); }));
    CHECK(!may_use_tiles());

    OK(set_signal_stack(large_stack));
    OK(ask_for_tiles());
    FAILS(set_signal_stack(small_stack), ENOMEM);
    OK(set_signal_stack(large_stack));
    Tiles::load(7);
    raise(SIGUSR1);
    Tiles::check(7);
    EQ(caught[SIGUSR1], 2);
}

CASE(a_frame_cannot_bring_tiles_without_permission)
{
    need_tiles();
    handle(SIGUSR1, [](int, siginfo_t*, void* context) {
        CHECK(vectors_in(context).size < tile_state_size);
        vectors_in(context).features |= tile_data;
        vectors_in(context).present |= tile_data;
    });
    raise(SIGUSR1);
    EQ(fault_of([](void*) { Tiles::load(7); }), SIGILL);
}

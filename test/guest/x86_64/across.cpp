// A card's stores and atomic operations on the memory that it shares with the host. For root.
#include <semaphore.h>
#include <sys/random.h>
#include <xpmem.h>

#include "test/guest/behaviour/tracer.h"

namespace {

constexpr int card_threads = 2;

char* map_shared(size_t size) { return map(size, read_write, MAP_SHARED | MAP_ANON); }

// The host's process goes on for as long as the card's threads do, and counts its own turns.
struct Contest {
    alignas(16) __uint128_t pair;
    pthread_mutex_t mutex;
    sem_t semaphore;
    long under_mutex, under_semaphore, under_bit, under_exchange;
    std::atomic<long> sum;
    std::atomic<uint16_t> short_sum;
    std::atomic<uint8_t> byte_lock;
    std::atomic<uint32_t> bits;
    Counter host_is_ready, card_is_done;
    long host_turns;

    void prepare()
    {
        pthread_mutexattr_t attributes;
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
        EQ(pthread_mutex_init(&mutex, &attributes), 0);
        OK(sem_init(&semaphore, true, 1));
    }

    // Both halves count.
    [[gnu::target("cx16")]] void add_to_pair()
    {
        for (__uint128_t old = pair;
             !__sync_bool_compare_and_swap(&pair, old, old + 1 + (__uint128_t{1} << 64));)
            old = pair;
    }

    bool try_bit_lock()
    {
        bool was_set;
        asm volatile("lock btsl $9, %0" : "+m"(bits), "=@ccc"(was_set) : : "memory");
        return !was_set;
    }

    void take_turn()
    {
        EQ(pthread_mutex_lock(&mutex), 0);
        under_mutex++;
        EQ(pthread_mutex_unlock(&mutex), 0);
        OK(sem_wait(&semaphore));
        under_semaphore++;
        OK(sem_post(&semaphore));
        AWAIT(try_bit_lock());
        under_bit++;
        asm volatile("lock andl $~0x200, %0" : "+m"(bits) : : "memory");
        AWAIT(byte_lock.exchange(1) == 0);
        under_exchange++;
        byte_lock.store(0, std::memory_order_release);
        sum += 3;
        short_sum--;
        add_to_pair();
    }

    void run_on_host()
    {
        for (host_is_ready = true; !card_is_done; nap(millisecond / 20), host_turns++)
            take_turn();
    }

    void run_on_card(pid_t host)
    {
        const int turns = 20 * rounds();
        AWAIT(host_is_ready);
        in_threads(card_threads, [&](int index) {
            pin(cpu_at(index));
            for (int turn = 0; turn < turns; turn++)
                take_turn();
        });
        card_is_done = true;
        EXITS(host, 0);
        AT_LEAST(host_turns, 1);
        const long all = card_threads * turns + host_turns;
        for (const long total :
             {under_mutex, under_semaphore, under_bit, under_exchange, long(pair), long(pair >> 64)})
            EQ(total, all);
        EQ(sum, 3 * all);
        EQ(short_sum, uint16_t(-all));
    }
};

template <class T> T* map_file(const char* name)
{
    const int file = OK(open(name, O_RDWR | O_CREAT, 0600));
    OK(ftruncate(file, page));
    return reinterpret_cast<T*>(map(page, read_write, MAP_SHARED, file));
}

void add_with_lock(void* word) { asm volatile("lock incq (%0)" : : "r"(word) : "memory"); }

} // namespace

ROLE(contend) { map_file<Contest>("contest")->run_on_host(); }

CASE(locks_and_counters_in_a_file_exclude_the_host)
{
    Contest& contest = *map_file<Contest>("contest");
    contest.prepare();
    contest.run_on_card(spawn([] { exec_role_on_linux("contend"); }));
}

ROLE(offer)
{
    auto& counter = *reinterpret_cast<std::atomic<long>*>(map(page));
    *map_file<xpmem_segid_t>("offer") = OK(xpmem_make(&counter, page, XPMEM_PERMIT_MODE, (void*)0600));
    long own = 0;
    for (; counter >> 32 != 100; own++, nap(millisecond / 20))
        counter++;
    EQ(uint32_t(counter), own);
}

CASE(an_attached_counter_is_exact)
{
    const volatile xpmem_segid_t& offer = *map_file<xpmem_segid_t>("offer");
    const pid_t host = spawn([] { exec_role_on_linux("offer"); });
    AWAIT(offer != 0);
    const xpmem_apid_t permit = OK(xpmem_get(offer, XPMEM_RDWR, XPMEM_PERMIT_MODE, nullptr));
    auto& counter = *static_cast<std::atomic<long>*>(OK(xpmem_attach({permit, 0}, page, nullptr)));
    for (int turn = 0; turn < 100; turn++)
        counter += 1L << 32;
    EXITS(host, 0);
}

CASE(a_killed_owner_leaves_its_locks)
{
    Contest& contest = *shared<Contest>();
    static Contest own;
    for (Contest* each : {&own, &contest}) {
        each->prepare();
        DIES(spawn([&] {
                 EQ(pthread_mutex_lock(&each->mutex), 0);
                 raise(SIGKILL);
             }),
             SIGKILL);
    }
    EQ(pthread_mutex_lock(&contest.mutex), EOWNERDEAD);
}

CASE(copies_and_fills_match_those_in_private_memory)
{
    constexpr size_t size = 8 * page;
    char *const source = map(size), *const own = map(size), *const across = map_shared(size);
    fill(source, size, 7);
    srandom(setting("NAGI_SEED", 1));
    for (int round = 0; round < 12 * rounds(); round++) {
        const size_t length = random() % (2 << round % 13), to = random() % (size - length),
                     from = random() % (size - length);
        for (char* target : {own, across}) {
            char* next = target + to;
            size_t left = length;
            if (round % 4 == 0)
                memcpy(next, source + from, length);
            else if (round % 4 == 1)
                memset(next, round, length);
            else if (round % 4 == 2)
                memmove(next, target + from, length);
            else
                asm volatile("rep stosb" : "+D"(next), "+c"(left) : "a"(round) : "memory");
        }
    }
    EQ(memcmp(own, across, size), 0);
}

CASE(a_thread_runs_on_a_shared_stack)
{
    constexpr size_t size = 64 * KiB;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, map_shared(size), size);
    count_signal(SIGUSR1);
    join(start(
        [] {
            char line[40];
            volatile long double third = strtold("1", nullptr) / 3;
            raise(SIGUSR1);
            snprintf(line, sizeof line, "%.18Lf %.3f", third, double(third));
            SAME_TEXT(line, "0.333333333333333333 0.333");
        },
        &attributes));
    EQ(caught[SIGUSR1], 1);
}

CASE(the_lwk_writes_its_answers_there)
{
    char* const across = map_shared(4 * page);
    EQ(getrandom(across + 3, 3 * page, 0), 3 * page);
    for (size_t offset = 3; offset < 3 * page; offset += 64)
        CHECK(*reinterpret_cast<long*>(across + offset) != 0);
    auto* const mask = reinterpret_cast<long*>(across + page - 3);
    block({SIGUSR2, SIGRTMAX});
    OK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, mask, sizeof *mask));
    EQ(*mask, 1L << (SIGUSR2 - 1) | 1L << (SIGRTMAX - 1));
    OK(mprotect(across + page, page, PROT_READ));
    FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, mask, sizeof *mask), EFAULT);
}

CASE(a_store_that_faults_writes_nothing)
{
    char* const across = map_shared(2 * page);
    across[0] = 1;
    const auto store = [](void* at) { *static_cast<volatile long*>(at) = -1; };
    OK(munmap(across + page, page));
    EQ(fault_of(store, across + page - 4), SIGSEGV);
    EQ(last_signal.si_addr, across + page);
    EQ(across[page - 1], 0);
    char* const own = map_at(across + page, page);
    EQ(fault_of(store, own - 4), 0);
    EQ(*reinterpret_cast<long*>(own - 4), -1);

    OK(pkey_mprotect(across, page, read_write, OK(pkey_alloc(0, PKEY_DISABLE_WRITE))));
    EQ(across[0], 1);
    EQ(fault_of(add_with_lock, across), SIGSEGV);
    EQ(last_signal.si_code, SEGV_PKUERR);

    long* const gone = map_file<long>("short");
    add_with_lock(gone);
    OK(truncate("short", 0));
    EQ(fault_of(add_with_lock, gone), SIGBUS);
}

CASE(a_tracer_steps_over_a_store_and_watches_another)
{
    long* const words = shared<long[2]>()[0];
    const Tracee child = Tracee::of([&] {
        asm volatile("int3; movq $5, (%0); nop; nop; lock incq 8(%0)" : : "a"(words) : "memory");
    });
    EQ(child.run(), SIGTRAP);
    const uint64_t before = child.registers().rip;
    EQ(child.run(PTRACE_SINGLESTEP), SIGTRAP);
    EQ(child.registers().rip, before + 7);
    EQ(words[0], 5);
    const auto set_debug_register = [&](int index, auto value) {
        OK(ptrace(PTRACE_POKEUSER, child.id, offsetof(user, u_debugreg) + index * sizeof(long), value));
    };
    set_debug_register(0, &words[1]);
    set_debug_register(7, 0x9'0001L);
    EQ(child.run(), SIGTRAP);
    EQ(child.signal().si_code, TRAP_HWBKPT);
    EQ(child.registers().rip, before + 14);
    EQ(words[1], 1);
    child.finishes();
}

// What cannot work across PCIe is refused, and each process is told why once.
#include <linux/futex.h>
#include <linux/perf_event.h>
#include <uti.h>
#include <xpmem.h>

#include "test/guest/behaviour/support.h"

namespace {

// Runs it twice.
template <class Attempt> const char* said_about(Attempt attempt)
{
    OK(dup2(OK(open("said", O_WRONLY | O_CREAT | O_TRUNC, 0600)), STDERR_FILENO));
    attempt();
    attempt();
    const char* const said = read_file("said");
    CHECK(strchr(said, '\n') == strrchr(said, '\n'));
    return said;
}

} // namespace

CASE(an_unknown_store_is_refused)
{
    long* const word = shared<long>();
    const auto store_mmx = [](void* at) { asm volatile("movq %%mm0, (%0)" : : "r"(at) : "memory"); };
    CONTAINS(said_about([&] { EQ(fault_of(store_mmx, word), SIGBUS); }),
             "mcexec: refused an instruction at 0x");
}

CASE(a_misaligned_atomic_operation_is_refused)
{
    char* const bytes = *shared<char[16]>();
    const auto add = [](void* at) { asm volatile("lock incq (%0)" : : "r"(at) : "memory"); };
    CONTAINS(said_about([&] { EQ(fault_of(add, bytes + 4), SIGBUS); }),
             text("atomic operation at %p", bytes + 4));
    EQ(last_signal.si_code, BUS_ADRALN);
    IS_ZERO(bytes, 16);
}

CASE(priority_is_inherited_only_in_shared_memory)
{
    pthread_mutex_t mutex;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    CONTAINS(said_about([&] { EQ(pthread_mutex_init(&mutex, &attributes), ENOTSUP); }), "inherits priority");
    int* const word = shared<int>();
    OK(syscall(SYS_futex, word, FUTEX_LOCK_PI_PRIVATE, 0, nullptr));
    EQ(*word, gettid());
}

CASE(linux_changes_no_futex_on_the_card)
{
    int own = 0, *const across = shared<int>();
    const auto add_to = [&](int* word) {
        return syscall(SYS_futex, across, FUTEX_WAKE_OP, 1, 1, word, FUTEX_OP(FUTEX_OP_ADD, 2, 0, 0));
    };
    CONTAINS(said_about([&] { FAILS(add_to(&own), EINVAL); }), "FUTEX_WAKE_OP");
    OK(add_to(across));
    EQ(*across, 2);
}

CASE(a_utility_thread_stays_on_the_card)
{
    const auto run_one = [] {
        pthread_t thread;
        const auto where = [](void*) { return reinterpret_cast<void*>(on_lwk()); };
        EQ(uti_pthread_create(&thread, nullptr, where, nullptr, nullptr), 0);
        CHECK(join(thread));
    };
    CONTAINS(said_about(run_one), "stays on the card");
}

CASE(a_ring_in_own_memory_is_refused)
{
    uint32_t parameters[30] = {0, 0, 1 << 14};
    CONTAINS(said_about([&] { FAILS(syscall(SYS_io_uring_setup, 1, parameters), EINVAL); }), "io_uring");
}

CASE(what_libraries_probe_for_is_refused_in_silence)
{
    const perf_event_attr cycles{.type = PERF_TYPE_HARDWARE, .size = sizeof cycles};
    const auto probe = [&] {
        FAILS(xpmem_make(map(page), page, XPMEM_PERMIT_MODE, (void*)0600), EOPNOTSUPP);
        FAILS(syscall(SYS_perf_event_open, &cycles, 0, -1, -1, 0), ENOENT);
    };
    SAME_TEXT(said_about(probe), "");
}

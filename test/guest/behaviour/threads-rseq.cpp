// Restartable sequences, in the area that glibc registers for each thread.
#include "test/guest/behaviour/support.h"

#include <linux/membarrier.h>
#include <sys/auxv.h>
#include <sys/rseq.h>

namespace {

constexpr int area_size = 32, node_word = 5, concurrency_word = 6;

volatile rseq& own_area()
{
    CHECK(__rseq_size > 0);
    return *reinterpret_cast<rseq*>(static_cast<char*>(__builtin_thread_pointer()) + __rseq_offset);
}

uint32_t own_word(int index) { return reinterpret_cast<volatile uint32_t*>(&own_area())[index]; }

void spin_in_section(Counter& inside) { cpu::spin_in_section<RSEQ_SIG>(&own_area().rseq_cs, &inside); }

// Runs `disturb` until a thread on that CPU has been thrown out of its section.
template <class Disturb> void abort_section_on(int cpu, Disturb disturb)
{
    Counter inside = 0, aborted = 0;
    const pthread_t spinner = start([&] {
        pin(cpu);
        spin_in_section(inside);
        EQ(own_area().rseq_cs, 0);
        aborted = 1;
    });
    AWAIT(inside || aborted);
    if (!aborted)
        disturb(spinner);
    join(spinner);
}

} // namespace

CASE(rseq_names_the_cpu_after_each_move_and_in_a_child)
{
    for (int step = 0; step < 4; step++) {
        unsigned cpu, node;
        pin(cpu_at(step));
        OK(getcpu(&cpu, &node));
        EQ(own_area().cpu_id, cpu_at(step));
        EQ(own_area().cpu_id_start, cpu_at(step));
        EQ(own_word(node_word), getauxval(27) ? node : 0);
    }
    EXITS(spawn([] {
              pin(cpu_at(0));
              EQ(own_area().cpu_id, cpu_at(0));
          }),
          0);
}

CASE(rseq_checks_its_registration)
{
    volatile rseq* const area = &own_area();
    FAILS(syscall(SYS_rseq, area, area_size, 0, RSEQ_SIG), EBUSY);
    FAILS(syscall(SYS_rseq, area, area_size, 0, 1), EPERM);
    FAILS(syscall(SYS_rseq, area + 1, area_size, 0, RSEQ_SIG), EINVAL);
    FAILS(syscall(SYS_rseq, area, area_size, RSEQ_FLAG_UNREGISTER, 1), EPERM);
    OK(syscall(SYS_rseq, area, area_size, RSEQ_FLAG_UNREGISTER, RSEQ_SIG));
    EQ(static_cast<int>(area->cpu_id), RSEQ_CPU_ID_UNINITIALIZED);
    FAILS(syscall(SYS_rseq, map(page) + 8, area_size, 0, RSEQ_SIG), EINVAL);
    FAILS(syscall(SYS_rseq, area, 16, 0, RSEQ_SIG), EINVAL);
    pin(cpu_at(1));
    OK(syscall(SYS_rseq, area, area_size, 0, RSEQ_SIG));
    EQ(area->cpu_id, cpu_at(1));
}

CASE(a_section_is_aborted_by_a_signal_another_thread_or_a_barrier)
{
    need_two_cpus();
    pin(cpu_at(0));
    count_signal(SIGUSR1);
    OK(syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_RSEQ, 0, 0));
    for (int round = 0; round < rounds(); round++) {
        abort_section_on(cpu_at(1), [](pthread_t spinner) { pthread_kill(spinner, SIGUSR1); });
        abort_section_on(cpu_at(0), [](pthread_t) {});
        abort_section_on(cpu_at(1), [](pthread_t) {
            OK(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ, 0, 0));
        });
    }
}

CASE(a_section_with_the_wrong_signature_is_fatal)
{
    DIES(spawn([] {
             OK(syscall(SYS_rseq, &own_area(), area_size, RSEQ_FLAG_UNREGISTER, RSEQ_SIG));
             OK(syscall(SYS_rseq, &own_area(), area_size, 0, 1));
             set_limit(RLIMIT_CORE, 0);
             count_signal(SIGALRM);
             ualarm(20'000, 20'000);
             Counter inside;
             spin_in_section(inside);
         }),
         SIGSEGV);
}

// Linux 6.1 has no such ids, and leaves the word alone.
CASE(a_lone_thread_has_the_lowest_concurrency_id)
{
    EXITS(spawn([] { EQ(own_word(concurrency_word), 0); }), 0);
}

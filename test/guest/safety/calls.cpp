#include "test/guest/safety/calls.h"

namespace {

// One letter for each argument: address, record, length, number, bits, rights, mapping flags, descriptor,
// our own pid or none, clock, advice on paging, and futex operation.
struct Signature {
    int number;
    const char* arguments;
};

constexpr int futex_wake = 454, futex_wait = 455, futex_requeue = 456, mseal = 462;

// The calls that the LWK serves or has a hand in, and two that make Linux look at its memory.
constexpr Signature signatures[] = {
    {SYS_mmap, "alwmdl"},
    {SYS_mmap, "alwmdl"},
    {SYS_munmap, "al"},
    {SYS_mprotect, "alw"},
    {SYS_mremap, "allna"},
    {SYS_madvise, "aln"},
    {SYS_madvise, "alv"},
    {SYS_madvise, "alv"},
    {SYS_msync, "aln"},
    {SYS_mincore, "ala"},
    {SYS_mlock, "al"},
    {SYS_mlock2, "aln"},
    {SYS_munlock, "al"},
    {SYS_mlockall, "n"},
    {SYS_munlockall, ""},
    {SYS_brk, "a"},
    {SYS_shmdt, "a"},
    {SYS_mbind, "alnrln"},
    {SYS_set_mempolicy, "nrn"},
    {SYS_get_mempolicy, "rrlan"},
    {SYS_move_pages, "pnrrrn"},
    {SYS_migrate_pages, "pnrr"},
    {SYS_futex, "rfnrrb"},
    {SYS_futex, "afnnab"},
    {SYS_set_robust_list, "rn"},
    {SYS_get_robust_list, "prr"},
    {SYS_set_tid_address, "a"},
    {SYS_membarrier, "bnn"},
    {SYS_sched_setaffinity, "pnr"},
    {SYS_sched_getaffinity, "pla"},
    {SYS_sched_yield, ""},
    {SYS_getcpu, "aa"},
    {SYS_nanosleep, "rr"},
    {SYS_clock_nanosleep, "cnrr"},
    {SYS_clock_gettime, "ca"},
    {SYS_timer_create, "crr"},
    {SYS_timer_settime, "nnrr"},
    {SYS_timer_gettime, "nr"},
    {SYS_timer_delete, "n"},
    {SYS_getitimer, "nr"},
    {SYS_setitimer, "nrr"},
    {SYS_getrusage, "na"},
    {SYS_times, "a"},
    {SYS_sysinfo, "a"},
    {SYS_prlimit64, "pnrr"},
    {SYS_sigaltstack, "rr"},
    {SYS_rt_sigaction, "nrrn"},
    {SYS_rt_sigprocmask, "nrrn"},
    {SYS_process_vm_readv, "prnrnn"},
    {SYS_process_vm_writev, "prnrnn"},
    {SYS_clone, "barra"},
    {SYS_clone3, "rl"},
    {SYS_execve, "rrr"},
    {cpu::call_of_readlink, cpu::call_of_readlink == SYS_readlinkat ? "dral" : "ral"},
    {SYS_pkey_alloc, "nn"},
    {SYS_pkey_free, "n"},
    {SYS_pkey_mprotect, "alwn"},
    {SYS_remap_file_pages, "alnnn"},
    {SYS_rseq, "annn"},
    {SYS_futex_waitv, "rnnrc"},
    {SYS_set_mempolicy_home_node, "alnn"},
    {SYS_seccomp, "nnr"},
    {SYS_setpriority, "npn"},
    {SYS_sched_setscheduler, "pnr"},
    {SYS_userfaultfd, "n"},
    {futex_wake, "abnn"},
    {futex_wait, "anbnrc"},
    {futex_requeue, "rnnn"},
    {mseal, "aln"},
    {SYS_pread64, "dall"},
    {SYS_pwrite64, "dall"},
};

uint64_t argument(char kind)
{
    if (kind != 'p' && kind != 'd' && one_in(12))
        return wild_word();
    switch (kind) {
    case 'a':
        return playground + std::max(records_size, page) +
               pick({below(8), below(playground_size / page), (large_page - records_size) / page}) * page;
    case 'r':
        return one_in(5) ? 0 : playground + below(records_size / 8) * 8;
    case 'l':
        return pick({0, 64, page, below(8) * page, below(playground_size / page) * page, large_page});
    case 'n':
        return pick({0, 1, below(4), below(8), 8, 24, below(32)});
    case 'b':
        return 1UL << below(32) | (one_in(2) ? 0 : 1UL << below(24) | CLONE_VM | CLONE_SIGHAND);
    case 'w':
        return pick({read_write, read_write, below(8)});
    case 'm':
        return pick({anonymous, anonymous, MAP_PRIVATE, MAP_SHARED}) | pick({0, MAP_FIXED}) |
               1 << (4 + below(18));
    case 'd':
        return scratch_file;
    case 'p':
        return pick({0, static_cast<uint64_t>(getpid()), INT32_MAX});
    case 'v':
        return pick({MADV_PAGEOUT, MADV_PAGEOUT, MADV_COLD, MADV_WILLNEED, MADV_POPULATE_WRITE});
    case 'c':
        return pick({below(12), -below(9)});
    default:
        return below(14) | pick({0, 128, 128, 384});
    }
}

} // namespace

RandomCall choose_call()
{
    const Signature& signature = signatures[below(sizeof signatures / sizeof *signatures)];
    RandomCall call = {signature.number};
    for (int i = 0; signature.arguments[i]; i++)
        call.arguments[i] = argument(signature.arguments[i]);
    return call;
}

void fill_records(uint64_t* records)
{
    for (size_t i = 0; i < records_size / sizeof *records; i++)
        records[i] = one_in(3) ? 0 : argument("arlnn"[below(5)]);
}

long make_call(const RandomCall& call)
{
    return cpu::call(call.number, call.arguments, call.number == SYS_clone || call.number == SYS_clone3);
}

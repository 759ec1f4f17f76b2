// The system registers that a program may use, and those that Linux reads for it.
#include "test/guest/arm64/vectors.h"

#include <asm/hwcap.h>
#include <sys/auxv.h>

#define DIT "s3_3_c4_c2_5"

namespace {

// Of the ID registers with CRm from 2 to 7, eight for each.
struct Identity {
    uint64_t features[6][8];
    uint64_t cache_type, zeroed_block, frequency, capabilities;
};

constexpr uint64_t field(int shift) { return uint64_t{15} << shift; }

Identity identity()
{
    Identity own = {.cache_type = READ_REGISTER("ctr_el0"),
                    .zeroed_block = READ_REGISTER("dczid_el0"),
                    .frequency = READ_REGISTER("cntfrq_el0"),
                    .capabilities = getauxval(AT_HWCAP) & UINT32_MAX};
    void* next = own.features;
    asm volatile(".irp m,2,3,4,5,6,7\n.irp n,0,1,2,3,4,5,6,7\n"
                 "mrs x9, s3_0_c0_c\\m\\()_\\n; str x9, [%0], #8\n"
                 ".endr\n.endr"
                 : "+r"(next)::"x9", "memory");
    // The LWK offers no MTE, SME, GCS or protection keys.
    own.features[4 - 2][1] &= ~(field(8) | field(24) | field(40) | field(44));
    own.features[4 - 2][2] = own.features[4 - 2][5] = 0;
    own.features[7 - 2][3] &= ~field(16);
    return own;
}

// Puts a mark of `index` in the registers that only a switch of threads saves, and checks it after `body`.
// The C library cannot run meanwhile.
template <class Body> void with_marked_registers(uint64_t index, Body body)
{
    const uint64_t pointer = READ_REGISTER("tpidr_el0"), control = index << 22, status = 1 << index;
    WRITE_REGISTER("fpcr", control);
    WRITE_REGISTER("fpsr", status);
    WRITE_REGISTER("tpidr_el0", ~index);
    body();
    const uint64_t mark = READ_REGISTER("tpidr_el0");
    WRITE_REGISTER("tpidr_el0", pointer);
    EQ(mark, ~index);
    EQ(READ_REGISTER("fpcr"), control);
    EQ(READ_REGISTER("fpsr"), status);
    EQ(READ_REGISTER("tpidrro_el0"), 0);
}

} // namespace

ROLE(tell_identity)
{
    const Identity own = identity();
    EQ(write(1, &own, sizeof own), sizeof own);
}

CASE(id_registers_read_as_on_linux)
{
    need_root();
    const Pipe pipe;
    EXITS(spawn([&] {
              OK(dup2(pipe.writer, 1));
              exec_role_on_linux("tell_identity");
          }),
          0);
    Identity linuxs;
    EQ(read(pipe.reader, &linuxs, sizeof linuxs), sizeof linuxs);
    const Identity own = identity();
    for (int m = 0; m < 6; m++)
        for (int n = 0; n < 8; n++)
            check_equal(HERE(text("s3_0_c0_c%d_%d", m + 2, n)), own.features[m][n], linuxs.features[m][n]);
    EQ(own.cache_type, linuxs.cache_type);
    EQ(own.zeroed_block, linuxs.zeroed_block);
    EQ(own.frequency, linuxs.frequency);
    EQ(own.capabilities, linuxs.capabilities);
}

CASE(a_cpu_tells_its_model_but_not_its_place)
{
    pin(cpu_at(1));
    const uint64_t model = READ_REGISTER("midr_el1");
    CONTAINS(read_file("/proc/cpuinfo"), text("CPU part\t: 0x%03lx\n", model >> 4 & 0xfff));
    EQ(READ_REGISTER("mpidr_el1"), 1U << 31);
    EQ(READ_REGISTER("revidr_el1"), 0);
    EQ(fault_of([](void*) { asm volatile("mrs xzr, midr_el1"); }), 0);
    EQ(fault_of([](void*) { READ_REGISTER("s3_0_c0_c0_1"); }), SIGILL);
    EQ(fault_of([](void*) { READ_REGISTER("id_pfr0_el1"); }), SIGILL);
}

CASE(id_registers_agree_with_the_auxiliary_vector)
{
    const uint64_t first = READ_REGISTER("id_aa64pfr0_el1"), second = READ_REGISTER("id_aa64pfr1_el1");
    EQ((first & field(32)) != 0, (getauxval(AT_HWCAP) & HWCAP_SVE) != 0);
    EQ((second & field(0)) != 0, (getauxval(AT_HWCAP2) & HWCAP2_BTI) != 0);
    EQ((second >> 8 & 15) >= 2, (getauxval(AT_HWCAP2) & HWCAP2_MTE) != 0);
    EQ((second & field(24)) != 0, (getauxval(AT_HWCAP2) & HWCAP2_SME) != 0);
}

CASE(what_the_auxiliary_vector_does_not_offer_is_refused)
{
    if (!(getauxval(AT_HWCAP2) & HWCAP2_SME)) {
        FAILS(prctl(PR_SME_GET_VL), EINVAL);
        FAILS(prctl(PR_SME_SET_VL, 32), EINVAL);
        EQ(fault_of([](void*) { asm volatile(".arch_extension sme\nsmstart; smstop"); }), SIGILL);
        EQ(fault_of([](void*) { READ_REGISTER("s3_3_c13_c0_5"); }), SIGILL); // TPIDR2_EL0
    }
    if (!(getauxval(AT_HWCAP2) & HWCAP2_MTE)) {
        FAILS(mprotect(map(page), page, read_write | PROT_MTE), EINVAL);
        FAILS(prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC, 0, 0, 0), EINVAL);
    }
    if (constexpr uint64_t overlays = uint64_t{1} << 63; !(getauxval(AT_HWCAP2) & overlays)) {
        EQ(syscall(SYS_pkey_alloc, 0, 0), -1);
        CHECK(errno == ENOSPC || errno == ENOSYS);
    }
}

CASE(the_counter_keeps_the_clocks_time_on_every_cpu)
{
    const auto count = [] {
        asm volatile("isb");
        return static_cast<long>(__int128{READ_REGISTER("cntvct_el0")} * second /
                                 READ_REGISTER("cntfrq_el0"));
    };
    const long before_start = count(), start = now(CLOCK_MONOTONIC_RAW), after_start = count();
    for (int step = 1; step <= 4; step++) {
        pin(cpu_at(step));
        const long before = count(), passed = now(CLOCK_MONOTONIC_RAW) - start, after = count();
        WITHIN(passed, before - after_start - 1000, after - before_start + 1000);
    }
}

CASE(thread_pointer_and_floating_point_state_survive_sharing_a_core)
{
    pin(cpu_at(0));
    Counter arrived = 0;
    in_threads(3, [&](int index) {
        with_marked_registers(index + 1, [&] {
            for (arrived++; arrived < 3;)
                if (!index)
                    cpu::call(SYS_sched_yield, {});
            cpu::call(SYS_getppid, {});
        });
    });
}

CASE(fork_copies_the_thread_pointer_and_floating_point_state)
{
    long child = 0;
    with_marked_registers(2, [&] { child = cpu::call(SYS_clone, {SIGCHLD}); });
    if (child)
        EXITS(child, 0);
}

CASE(a_call_changes_no_register_but_its_result)
{
    // Only the low half of the number counts, and the instruction's own number does not.
    for (const uint64_t number :
         {uint64_t{SYS_getpid}, uint64_t{SYS_getppid}, SYS_getpid | uint64_t{1} << 40}) {
        uint64_t after[19], flags = 0;
        asm volatile(".irp n,1,2,3,4,5,6,7,9,10,11,12,13,14,15,16,17,18\n mov x\\n, #100 + \\n\n.endr\n"
                     "mov x8, %2; mov x0, #0xb0000000; msr nzcv, x0; svc #77; mrs %0, nzcv\n"
                     ".irp n," FIRST_16 ",16,17,18\n str x\\n, [%1, #8 * \\n]\n.endr"
                     : "=&r"(flags)
                     : "r"(after), "r"(number)
                     : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13",
                       "x14", "x15", "x16", "x17", "x18", "cc", "memory");
        EQ(after[0], number == SYS_getppid ? getppid() : getpid());
        for (size_t index = 1; index < 19; index++)
            EQ(after[index], index == 8 ? number : 100 + index);
        EQ(flags, 0xb000'0000);
    }
}

CASE(data_independent_timing_outlasts_calls_and_handlers)
{
    if (!(getauxval(AT_HWCAP) & HWCAP_DIT))
        skip("the CPU has no such switch");
    handle(SIGUSR1, [](int) { WRITE_REGISTER(DIT, ~READ_REGISTER(DIT) & 1 << 24); });
    for (const uint64_t value : {1U << 24, 0U}) {
        WRITE_REGISTER(DIT, value);
        nap();
        raise(SIGUSR1);
        EQ(READ_REGISTER(DIT), value);
    }
}

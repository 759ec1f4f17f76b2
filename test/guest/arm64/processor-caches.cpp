// Cache maintenance, and code that changes. An emulator's caches are always right, so only a real CPU can
// show that a kernel has left a step out.
#include "test/guest/behaviour/support.h"

#include <linux/membarrier.h>

namespace {

constexpr size_t function_size = sizeof cpu::function_that_returns(0);

int result_of(void* code) { return reinterpret_cast<int (*)()>(code)(); }

void put(char* place, uint8_t value)
{
    memcpy(place, cpu::function_that_returns(value).data(), function_size);
}
void publish(char* code) { __builtin___clear_cache(code, code + function_size); }

void maintain(void* at)
{
    asm volatile("dc cvau, %0; dc cvac, %0; dc civac, %0; ic ivau, %0; dsb ish" ::"r"(at) : "memory");
}
void zero_block(void* at) { asm volatile("dc zva, %0" ::"r"(at) : "memory"); }

} // namespace

CASE(caches_can_be_cleaned_with_the_right_to_read)
{
    const int file = make_file("data", page, 1);
    char* const written = map(page);
    fill(written, page, 1);
    for (char* const memory :
         {written, map(page, PROT_READ, MAP_SHARED, file), map(page, PROT_READ, MAP_PRIVATE, file)}) {
        EQ(fault_of(maintain, memory), 0);
        HOLDS(memory, page, 1);
    }
    EQ(fault_of(maintain, map(page, PROT_READ)), 0);
}

CASE(zeroing_a_block_is_a_write)
{
    const uint64_t description = READ_REGISTER("dczid_el0");
    if (description & 16)
        skip("the CPU forbids it");
    const size_t block = 4 << description;
    char* const memory = map(page);
    fill(memory, page, 1);
    EXITS(spawn([=] {
              zero_block(memory + 5);
              IS_ZERO(memory, block);
              HOLDS(memory + block, page - block, 1 + block);
          }),
          0);
    HOLDS(memory, page, 1);
    EQ(fault_of(zero_block, map(page)), 0);
    EQ(fault_of(zero_block, map(page, PROT_READ)), SIGSEGV);
}

CASE(code_is_rewritten_in_place_and_through_another_mapping)
{
    const int file = OK(memfd_create("code", 0));
    OK(ftruncate(file, page));
    char* const own = map(page, read_write | PROT_EXEC);
    char* const writable = map(page, read_write, MAP_SHARED, file);
    char* const runnable = map(page, PROT_READ | PROT_EXEC, MAP_SHARED, file);
    for (int round = 1; round <= 10 * rounds(); round++) {
        pin(cpu_at(round));
        const uint8_t value = round;
        put(own, value), publish(own);
        EQ(result_of(own), value);
        put(writable, value), publish(runnable);
        EQ(result_of(runnable), value);
    }
}

CASE(another_thread_runs_new_code_after_a_barrier)
{
    need_two_cpus();
    OK(syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0));
    char* const code = map(page, read_write | PROT_EXEC);
    Counter written = 0, ran = 0;
    in_threads(2, [&](int is_runner) {
        pin(cpu_at(is_runner));
        for (int round = 1; round <= 4 * rounds(); round++) {
            const uint8_t value = round;
            if (is_runner) {
                while (written != round) {
                }
                EQ(result_of(code), value);
                ran = round;
                continue;
            }
            put(code, value), publish(code);
            OK(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0));
            written = round;
            AWAIT(ran == round);
        }
    });
}

// In these the program does no maintenance: a page that becomes code is the kernel's to clean.
CASE(a_page_that_held_other_code_runs_what_is_in_it_now)
{
    for (int round = 1; round <= 4 * rounds(); round++) {
        const uint8_t value = round;
        const int file = make_file(text("code-%d", round), page, 0);
        EQ(pwrite(file, cpu::function_that_returns(value).data(), function_size, 0), function_size);
        char* const mapped = map(page, read_write | PROT_EXEC, MAP_PRIVATE, file);
        EQ(result_of(mapped), value);
        mapped[page - 1] = 1;
        EQ(result_of(mapped), value);

        char* const loaded = map(page);
        EQ(pread(file, loaded, page, 0), page);
        OK(mprotect(loaded, page, PROT_READ | PROT_EXEC));
        EQ(result_of(loaded), value);
        OK(munmap(mapped, page));
        OK(munmap(loaded, page));
        OK(close(file));
    }
}

// Linux makes such code readable unless the CPU has enhanced PAN.
CASE(a_call_reads_code_that_can_only_be_executed_if_a_load_does)
{
    char* const code = map(page);
    write_code(code);
    OK(mprotect(code, page, PROT_EXEC));
    run_code(code);
    const bool is_readable = read_fault(code) == 0;
    EQ(write(Pipe().writer, code, 8) == 8, is_readable);
    EQ(syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, code, nullptr, 8) == 0, is_readable);
}

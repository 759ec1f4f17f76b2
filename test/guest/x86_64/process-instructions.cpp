// Instructions that the processor traps, and that Linux carries out for the program.
#include "test/guest/behaviour/support.h"

#include <cpuid.h>

namespace {

struct [[gnu::packed]] TablePointer {
    uint16_t limit = 1;
    uint64_t base = 0;
    uint8_t after = 7;
};

thread_local TablePointer in_thread;

bool processor_traps_them()
{
    unsigned eax, ebx, ecx = 0, edx;
    __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx);
    return ecx & 1 << 2;
}

} // namespace

CASE(the_processors_tables_can_be_asked_for_and_stay_secret)
{
    TablePointer on_stack;
    uint64_t control = -1, task = -1;
    asm volatile("sgdt %0; sidt %1; smsw %2; str %w3"
                 : "=m"(on_stack), "=m"(in_thread), "+r"(control), "+r"(task));
    EQ(control, 0x8005'0033);
    EQ(task, 0xffff'ffff'ffff'0040);
    EQ(on_stack.after, 7);
    if (processor_traps_them()) {
        EQ(on_stack.limit + in_thread.limit, 0);
        EQ(on_stack.base, 0xffff'ffff'fffe'0000);
        EQ(in_thread.base, 0xffff'ffff'ffff'0000);
    }
    char* const read_only = map(page, PROT_READ);
    EQ(fault_of([](void* target) { asm volatile("sgdt (%0)" : : "r"(target)); }, read_only), SIGSEGV);
    EQ(last_signal.si_addr, read_only);
}

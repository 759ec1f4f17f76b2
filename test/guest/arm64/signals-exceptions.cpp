// Each kind of exception's signal, code, address and syndrome.
#include "test/guest/arm64/frames.h"

#include <csetjmp>

namespace {

constexpr uint64_t instruction_abort = 0x20, misaligned_pc = 0x22, data_abort = 0x24, misaligned_sp = 0x26;
constexpr uint64_t by_a_write = 1 << 6, long_instruction = 1 << 25;
constexpr uint64_t not_translated = 0x04, not_permitted = 0x0c, misaligned = 0x21;

struct Exception {
    int signal, code;
    uint64_t address, pc, address_in_frame;
    uint64_t syndrome; // Zero if the frame has none.

    uint64_t kind() const { return syndrome >> 26; }
    uint64_t status() const { return syndrome & 0x3f; }
    uint64_t status_at_any_level() const { return syndrome & 0x3c; }
};

Exception exception_of(void (*action)(void*), void* argument = nullptr)
{
    static Exception seen;
    static sigjmp_buf way_out;
    const auto note = [](int signal, siginfo_t* info, void* context) {
        mcontext_t& frame = machine(context);
        const auto* record = record_in<esr_context>(frame, ESR_MAGIC);
        seen = {signal,   info->si_code,       reinterpret_cast<uint64_t>(info->si_addr),
                frame.pc, frame.fault_address, record ? record->esr : 0};
        siglongjmp(way_out, 1);
    };
    for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGTRAP})
        handle(signal, note);
    seen = {};
    if (!sigsetjmp(way_out, 1))
        action(argument);
    return seen;
}

void store_byte(void* at) { *static_cast<volatile char*>(at) = 1; }

void check_abort(const Exception& got, int signal, int code, const void* address, uint64_t kind)
{
    EQ(got.signal, signal);
    EQ(got.code, code);
    EQ(got.address, address);
    EQ(got.address_in_frame, address);
    EQ(got.kind(), kind);
}

} // namespace

CASE(an_undefined_instruction_has_no_syndrome)
{
    exception_of(cpu::load_byte); // It leaves one behind.
    const Exception got = exception_of([](void*) { asm volatile("udf #7"); });
    EQ(got.signal, SIGILL);
    EQ(got.code, ILL_ILLOPC);
    EQ(got.address, got.pc);
    EQ(*reinterpret_cast<uint32_t*>(got.pc), 7);
    EQ(got.syndrome, 0);
    EQ(got.address_in_frame, 0);
}

CASE(a_breakpoint_stays_at_its_instruction)
{
    const Exception got = exception_of([](void*) { asm volatile("brk #1000"); });
    EQ(got.signal, SIGTRAP);
    EQ(got.code, TRAP_BRKPT);
    EQ(got.address, got.pc);
    EQ(*reinterpret_cast<uint32_t*>(got.pc), 0xd420'0000 | 1000 << 5);
}

CASE(an_abort_tells_reads_from_writes_and_absence_from_rights)
{
    char* const memory = map(2 * page);
    touch(memory, page);
    OK(mprotect(memory, page, PROT_READ));
    OK(munmap(memory + page, page));

    Exception got = exception_of(cpu::load_byte, memory + page + 3);
    check_abort(got, SIGSEGV, SEGV_MAPERR, memory + page + 3, data_abort);
    EQ(got.syndrome & by_a_write, 0);
    EQ(got.status_at_any_level(), not_translated);

    got = exception_of(store_byte, memory + 9);
    check_abort(got, SIGSEGV, SEGV_ACCERR, memory + 9, data_abort);
    EQ(got.syndrome & by_a_write, by_a_write);
    EQ(got.status_at_any_level(), not_permitted);

    got = exception_of(run_code, memory + 8);
    check_abort(got, SIGSEGV, SEGV_ACCERR, memory + 8, instruction_abort);
    EQ(got.pc, memory + 8);
}

CASE(an_abort_past_the_end_of_a_file_has_a_syndrome)
{
    char* const memory = map(2 * page, read_write, MAP_SHARED, make_file("data", page, 1));
    const Exception got = exception_of(store_byte, memory + page + 1);
    check_abort(got, SIGBUS, BUS_ADRERR, memory + page + 1, data_abort);
    EQ(got.syndrome & by_a_write, by_a_write);
}

CASE(an_abort_in_the_kernels_half_tells_nothing_of_its_tables)
{
    for (const uintptr_t address : {0xffff'0000'4000'0000, 0xffff'8000'8001'0000, 0xffff'ffff'8000'0000}) {
        void* const place = reinterpret_cast<void*>(address);
        Exception got = exception_of(store_byte, place);
        check_abort(got, SIGSEGV, got.code, place, data_abort);
        EQ(got.syndrome, data_abort << 26 | long_instruction | by_a_write | not_translated);
        got = exception_of(run_code, place);
        EQ(got.signal, SIGSEGV);
        EQ(got.syndrome, instruction_abort << 26 | long_instruction | not_translated);
    }
}

CASE(a_misaligned_exclusive_load_is_a_bus_error)
{
    char* const word = map(page) + 12;
    const Exception got =
        exception_of([](void* at) { asm volatile("ldxr x9, [%0]" ::"r"(at)
                                                 : "x9"); }, word);
    check_abort(got, SIGBUS, BUS_ADRALN, word, data_abort);
    EQ(got.status(), misaligned);
}

CASE(a_misaligned_jump_is_a_bus_error)
{
    char* const code = map(page, read_write | PROT_EXEC);
    write_code(code);
    const Exception got = exception_of(run_code, code + 2);
    EQ(got.signal, SIGBUS);
    EQ(got.code, BUS_ADRALN);
    EQ(got.address, code + 2);
    EQ(got.kind(), misaligned_pc);
}

CASE(a_misaligned_stack_is_a_bus_error)
{
    const Exception got = exception_of([](void*) {
        asm volatile("sub sp, sp, #8; ldr x9, [sp]; add sp, sp, #8" ::: "x9");
    });
    if (!got.signal) // As in QEMU.
        skip("the CPU does not check the stack's alignment");
    EQ(got.signal, SIGBUS);
    EQ(got.code, BUS_ADRALN);
    EQ(got.address % 16, 8);
    EQ(got.kind(), misaligned_sp);
}

// Only the event stream ends the second WFE.
CASE(instructions_that_wait_come_back)
{
    EQ(exception_of([](void*) { asm volatile("wfi; sevl; wfe; wfe; yield"); }).signal, 0);
}

#include "arch/common/lwk/crash.h"

#include "kernel/hal/log.h"

namespace nagi::arch {

struct Symbol {
    uint64_t address;
    const char* name;
};

// Made from the first link, in rising order. The last has no name.
extern "C" const Symbol symbols[];
extern "C" const char text_end[];

namespace {

std::atomic<bool> reporting;

bool is_code(uint64_t address)
{
    return address > NAGI_IMAGE_BASE + sizeof(nagi_image_header) &&
           address < reinterpret_cast<uint64_t>(text_end);
}

void log_location(uint64_t address)
{
    const Symbol* symbol = symbols;
    while (symbol[0].name && symbol[1].name && symbol[1].address <= address)
        symbol++;
    log("  ", Hex{address}, ' ', symbol->name ? symbol->name : "", "+0x", Hex{address - symbol->address});
}

// There are no frame pointers, so any word that follows a call counts. Some may be left from earlier.
void log_backtrace(const Registers& registers)
{
    log("backtrace:");
    log_location(raw(registers.instruction()));
    int shown = 0;
    for (uint64_t at = align_up(raw(registers.stack_pointer()), 8);
         at >= NAGI_DIRECT_MAP && is_mapped(at) && shown < 24; at += 8) {
        const uint64_t word = *reinterpret_cast<const uint64_t*>(at);
        if (is_code(word) && follows_call(word)) {
            log_location(word);
            shown++;
        }
    }
}

void announce(nagi_lwk_state state)
{
    if (load_acquire(boot_record->state) <= NAGI_LWK_RUNNING)
        store_release(boot_record->state, state);
}

} // namespace

void crash(const Registers& registers, std::string_view what, nagi_lwk_state state)
{
    nagi_core_record& record = *this_cpu().record;
    if (std::ranges::any_of(record.crash_registers, [](uint64_t word) { return word != 0; }))
        stop_core(); // It has reported already.
    keep_for_dump(registers, record);

    // Take turns, but not for ever: the core before us may have crashed in its report.
    for (const uint64_t start = cycles();
         reporting.exchange(true) && cycles() - start < 20 * boot_record->cycles_khz;)
        relax();
    make_log_private();
    const bool in_program = is_in_program(registers);
    log("CPU ", record.cpu, ": ", what, in_program ? ", in a program" : "");
    if (!in_program) {
        log_registers(registers);
        log_backtrace(registers);
    }
    reporting = false;
    announce(state);
    stop_core();
}

void crash_here()
{
    // Early in boot there is no per-core state to report with.
    if (!has_own_state() || load_acquire(boot_record->state) == NAGI_LWK_BOOTING) {
        announce(NAGI_LWK_PANICKED);
        stop_core();
    }
    __builtin_trap();
}

} // namespace nagi::arch

#include "arch/x86_64/lwk/crash.h"

#include "arch/x86_64/lwk/kernel_map.h"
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

bool is_mapped(uint64_t address)
{
    PhysAddr table = kernel_root();
    for (int level = top_level; level >= 0; level--) {
        const Entry entry = direct<EntrySlot>(table)[index_at(level, UserAddr{address})].load();
        if (!entry.is_table())
            return !entry.empty();
        table = entry.address();
    }
    return true;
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
    log_location(registers.rip);
    int shown = 0;
    for (uint64_t at = align_up(registers.rsp, 8); at >= NAGI_DIRECT_MAP && is_mapped(at) && shown < 24;
         at += 8) {
        const uint64_t word = *reinterpret_cast<const uint64_t*>(at);
        const auto* const code = reinterpret_cast<const uint8_t*>(word);
        if (is_code(word) && (code[-5] == 0xe8 || code[-2] == 0xff || code[-3] == 0xff || code[-7] == 0xff)) {
            log_location(word);
            shown++;
        }
    }
}

void log_registers(const Registers& r)
{
    uint64_t cr2;
    asm volatile("mov %%cr2, %0" : "=r"(cr2));
    const auto word = [](uint64_t value) { return Hex{value, 16}; };
    log("rip ", word(r.rip), " rsp ", word(r.rsp), " flags ", Hex{r.rflags}, " cr2 ", Hex{cr2});
    log("rax ", word(r.rax), " rbx ", word(r.rbx), " rcx ", word(r.rcx), " rdx ", word(r.rdx));
    log("rsi ", word(r.rsi), " rdi ", word(r.rdi), " rbp ", word(r.rbp), " r8  ", word(r.r8));
    log("r9  ", word(r.r9), " r10 ", word(r.r10), " r11 ", word(r.r11), " r12 ", word(r.r12));
    log("r13 ", word(r.r13), " r14 ", word(r.r14), " r15 ", word(r.r15), " vector ", r.vector, " error ",
        Hex{r.error});
}

void keep_for_dump(const Registers& r, nagi_core_record& record)
{
    const std::array<__u64, NAGI_CRASH_REGISTERS> in_elf_order{
        r.r15, r.r14, r.r13, r.r12, r.rbp,   r.rbx, r.r11, r.r10,    r.r9,  r.r8, r.rax,
        r.rcx, r.rdx, r.rsi, r.rdi, r.error, r.rip, r.cs,  r.rflags, r.rsp, r.ss};
    std::copy(in_elf_order.begin(), in_elf_order.end(), record.crash_registers);
}

void announce(nagi_lwk_state state)
{
    if (load_acquire(boot_record->state) <= NAGI_LWK_RUNNING)
        store_release(boot_record->state, state);
}

[[noreturn]] void halt()
{
    for (;;)
        asm volatile("cli; hlt");
}

} // namespace

void crash(const Registers& registers, std::string_view what, nagi_lwk_state state)
{
    nagi_core_record& record = *this_cpu().record;
    if (record.crash_registers[offsetof(nagi_registers, rip) / 8 - 1] != 0)
        halt(); // It has reported already.
    keep_for_dump(registers, record);

    // Take turns, but not for ever: the core before us may have crashed in its report.
    for (const uint64_t start = cycles();
         reporting.exchange(true) && cycles() - start < 20 * boot_record->cycles_khz;)
        relax();
    make_log_private();
    const bool in_program = (registers.cs & 3) != 0;
    log("CPU ", record.cpu, ": ", what, in_program ? ", in a program" : "");
    if (!in_program) {
        log_registers(registers);
        log_backtrace(registers);
    }
    reporting = false;
    announce(state);
    halt();
}

void crash_here()
{
    // Early in boot there is no per-core state to report with.
    if (!has_own_state() || load_acquire(boot_record->state) == NAGI_LWK_BOOTING) {
        announce(NAGI_LWK_PANICKED);
        halt();
    }
    __builtin_trap();
}

} // namespace nagi::arch

// What a crash report needs of this machine.
#include "arch/common/lwk/crash.h"

#include "arch/x86_64/lwk/kernel_map.h"
#include "kernel/hal/log.h"

namespace nagi::arch {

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

bool follows_call(uint64_t address)
{
    const auto* const code = reinterpret_cast<const uint8_t*>(address);
    return code[-5] == 0xe8 || code[-2] == 0xff || code[-3] == 0xff || code[-7] == 0xff;
}

bool is_in_program(const Registers& registers) { return (registers.cs & 3) != 0; }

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

void stop_core()
{
    for (;;)
        asm volatile("cli; hlt");
}

} // namespace nagi::arch

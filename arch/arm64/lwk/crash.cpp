// What a crash report needs of this machine.
#include "arch/common/lwk/crash.h"

#include <cstring>

#include "arch/arm64/lwk/gic.h"
#include "arch/arm64/lwk/speculation.h"
#include "kernel/hal/log.h"

namespace nagi::arch {

bool is_in_program(const Registers& registers) { return (registers.pstate & PSR_MODE_MASK) == PSR_MODE_EL0t; }

bool is_mapped(uint64_t address)
{
    constexpr uint64_t has_failed = 1;
    asm volatile("at s1e1r, %0; isb" : : "r"(address));
    return !(READ_REGISTER("par_el1") & has_failed);
}

bool follows_call(uint64_t address)
{
    if (!is_aligned(address, Registers::instruction_size))
        return false;
    const uint32_t before = reinterpret_cast<const uint32_t*>(address)[-1];
    return before >> 26 == 0x25 || (before & 0xffff'fc1f) == 0xd63f'0000; // BL or BLR
}

void log_registers(const Registers& r)
{
    const auto word = [](uint64_t value) { return Hex{value, 16}; };
    log("pc  ", word(r.pc), " sp  ", word(r.sp), " pstate ", Hex{r.pstate}, " esr ", Hex{r.syndrome}, " far ",
        Hex{r.fault_address});
    for (size_t first = 0; first < std::size(r.x); first += 4) {
        LogLine line = start_log_line();
        for (size_t number = first; number < std::min(first + 4, std::size(r.x)); number++)
            line << (number == first ? "x" : " x") << number << (number < 10 ? "  " : " ")
                 << word(r.x[number]);
        write_log((line << '\n').view());
    }
}

void keep_for_dump(const Registers& registers, nagi_core_record& record)
{
    static_assert(sizeof record.crash_registers == offsetof(nagi_registers, syndrome));
    std::memcpy(record.crash_registers, &registers, sizeof record.crash_registers);
}

// Firmware need not clear a core that it turns off, and Linux may get it next.
void stop_core()
{
    asm volatile("msr daifset, #15" ::: "memory");
    if (has_own_state())
        forget_registers_and_branches();
    turn_core_off();
}

} // namespace nagi::arch

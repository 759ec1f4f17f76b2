// The registers of the local APIC, by their offsets in its page.
#pragma once

#include <cstdint>

namespace nagi::apic_registers {

enum Register : uint32_t {
    Version = 0x30,
    TaskPriority = 0x80,
    EndOfInterrupt = 0xb0,
    Spurious = 0xf0,
    Command = 0x300,
    CommandTarget = 0x310,
    Timer = 0x320,
    Counter = 0x340,
    LegacyLine = 0x350,
    TimerStart = 0x380,
    TimerNow = 0x390,
    TimerDivider = 0x3e0,
};

} // namespace nagi::apic_registers

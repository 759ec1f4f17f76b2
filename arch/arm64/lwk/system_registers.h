#pragma once

#include <cstdint>

// A register that is newer than ARMv8.0 goes by its encoding, so that the assembler takes it.
#define READ_REGISTER(name)                                                                                  \
    [] {                                                                                                     \
        uint64_t read = 0;                                                                                   \
        asm volatile("mrs %0, " name : "=r"(read));                                                          \
        return read;                                                                                         \
    }()
#define WRITE_REGISTER(name, value) asm volatile("msr " name ", %x0" : : "rZ"(uint64_t{value}) : "memory")

namespace nagi::arch {

// Later instructions see what was written to system registers. A return to a program does the same.
inline void synchronize() { asm volatile("isb" ::: "memory"); }

// The ID registers are made of these.
constexpr unsigned field_at(uint64_t value, unsigned shift) { return value >> shift & 0xf; }

} // namespace nagi::arch

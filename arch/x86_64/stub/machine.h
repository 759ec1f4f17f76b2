// The instructions and the local APIC, as far as the stub needs them.
#pragma once

#include <cstdint>

#include "arch/x86_64/apic_registers.h"
#include "arch/x86_64/page_bits.h"
#include "arch/x86_64/relax.h"

namespace nagi::stub {

constexpr uint64_t large_page_size = 2 << 20;
constexpr uint64_t large_page = NAGI_PTE_PRESENT | NAGI_PTE_WRITABLE | NAGI_PTE_LARGE;

// The first 4 GiB are mapped at their own addresses.
template <class T> T& at(uint64_t address) { return *reinterpret_cast<T*>(address); }

inline uint64_t cycles()
{
    uint32_t low, high;
    asm volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
    return uint64_t{high} << 32 | low;
}

using arch::relax;

template <class T> void write_port(uint16_t port, T value)
{
    asm volatile("out %0, %1" : : "a"(value), "d"(port));
}

inline uint32_t read_port(uint16_t port)
{
    uint32_t value;
    asm volatile("in %1, %0" : "=a"(value) : "d"(port));
    return value;
}

namespace apic {

constexpr uint64_t base = 0xfee0'0000;

// QEMU numbers them in turn.
constexpr uint32_t warden_id = 0, first_core_id = 1;

using namespace apic_registers;

inline volatile uint32_t& reg(Register name) { return at<volatile uint32_t>(base + name); }

} // namespace apic
} // namespace nagi::stub

// The floating-point and vector registers, which always hold the running thread's state.
//
// SVE is never trapped, for the trap would be noise, and the C library uses it anyway wherever it exists.
#pragma once

#include <asm/sve_context.h>

#include "kernel/hal/processor.h"

namespace nagi::arch {

constexpr size_t vector_count = 32, short_vector_size = 16;

extern "C" {
void save_short_vectors(void* to);
void load_short_vectors(const void* from);

// These need SVE.
void save_sve_state(void* to);
void save_first_fault_register(void* to);         // It needs room for two.
void load_first_fault_register(const void* from); // P0 is lost.
void load_sve_state(const void* from);
void shorten_vectors(); // Zeroes all but V0 to V31.
unsigned vector_bytes();
}

// Of the registers in a struct nagi_vectors.
constexpr size_t vector_state_size(unsigned length)
{
    return length != 0 ? vector_count * length + (__SVE_NUM_PREGS + 1) * length / 8
                       : vector_count * short_vector_size;
}

// What the registers hold beyond the shorter of the two lengths may be another thread's.
inline void set_vector_length(CpuState& cpu, unsigned length)
{
    if (cpu.vector_length == length)
        return;
    WRITE_REGISTER("s3_0_c1_c2_0", length / short_vector_size - 1); // ZCR_EL1
    synchronize();
    cpu.vector_length = length;
}

// At the core's vector length.
inline void save_vectors(nagi_vectors& to)
{
    to.fpsr = READ_REGISTER("fpsr");
    to.fpcr = READ_REGISTER("fpcr");
    (features.longest_vector != 0 ? save_sve_state : save_short_vectors)(to.registers);
}

inline void load_vector_controls(uint32_t fpsr, uint32_t fpcr)
{
    WRITE_REGISTER("fpsr", fpsr);
    if (READ_REGISTER("fpcr") != fpcr) // A write drains the pipeline.
        WRITE_REGISTER("fpcr", fpcr);
}

inline void load_vectors(const nagi_vectors& from)
{
    load_vector_controls(from.fpsr, from.fpcr);
    (features.longest_vector != 0 ? load_sve_state : load_short_vectors)(from.registers);
}

// Zeroes what SVE adds.
inline void load_only_short_vectors(const void* from)
{
    load_short_vectors(from);
    if (features.longest_vector != 0)
        shorten_vectors();
}

} // namespace nagi::arch

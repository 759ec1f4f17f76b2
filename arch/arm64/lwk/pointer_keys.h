// Pointer authentication. The LWK signs nothing, so a thread's keys stay in force while it is in there.
#pragma once

#include "kernel/hal/processor.h"

namespace nagi::arch {

inline void load_pointer_keys(CpuState& cpu, const nagi_thread_controls& controls)
{
    if (!features.pointer_authentication)
        return;
    const auto& keys = controls.keys;
    asm volatile("msr s3_0_c2_c1_0, %0; msr s3_0_c2_c1_1, %1; msr s3_0_c2_c1_2, %2; msr s3_0_c2_c1_3, %3\n"
                 "msr s3_0_c2_c2_0, %4; msr s3_0_c2_c2_1, %5; msr s3_0_c2_c2_2, %6; msr s3_0_c2_c2_3, %7\n"
                 "msr s3_0_c2_c3_0, %8; msr s3_0_c2_c3_1, %9"
                 :
                 : "r"(keys[0][0]), "r"(keys[0][1]), "r"(keys[1][0]), "r"(keys[1][1]), "r"(keys[2][0]),
                   "r"(keys[2][1]), "r"(keys[3][0]), "r"(keys[3][1]), "r"(keys[4][0]), "r"(keys[4][1]));
    if (const uint64_t changed = cpu.enabled_keys ^ controls.enabled_keys) [[unlikely]] {
        WRITE_REGISTER("sctlr_el1", READ_REGISTER("sctlr_el1") ^ changed);
        cpu.enabled_keys = controls.enabled_keys;
    }
}

} // namespace nagi::arch

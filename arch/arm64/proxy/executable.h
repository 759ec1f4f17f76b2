// What the loader must know of an arm64 program, and what it tells one.
#pragma once

#include <elf.h>
#include <sys/mman.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "arch/arm64/proxy/features.h"

namespace nagi::arch {

constexpr std::string_view machine_name = "arm64";
constexpr uint16_t elf_machine = EM_AARCH64;
constexpr uint32_t relative_relocation = R_AARCH64_RELATIVE;
constexpr uint64_t highest_address = uint64_t{1} << 48;

// What a file's code gets besides PROT_EXEC, for one of its GNU properties.
constexpr bool properties_give_rights = true;
constexpr uint32_t rights_for_property(uint32_t type, uint32_t value, uint64_t hwcap2)
{
    const bool asks =
        type == GNU_PROPERTY_AARCH64_FEATURE_1_AND && (value & GNU_PROPERTY_AARCH64_FEATURE_1_BTI);
    return asks && (hwcap2 & HWCAP2_BTI) ? PROT_BTI : 0;
}

// The vDSO's function to which a handler returns without SA_RESTORER.
constexpr std::string_view default_restorer = "__kernel_rt_sigreturn";

// No card has this CPU.
inline std::span<const char> vdso_of_card() { return {}; }

} // namespace nagi::arch

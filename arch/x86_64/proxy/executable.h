// What the loader must know of an x86-64 program, and what it tells one.
#pragma once

#include <elf.h>

#include <cstdint>
#include <span>
#include <string_view>

extern "C" [[gnu::visibility("hidden")]] const char card_vdso[], card_vdso_end[];

namespace nagi::arch {

constexpr std::string_view machine_name = "x86-64";
constexpr uint16_t elf_machine = EM_X86_64;
constexpr uint32_t relative_relocation = R_X86_64_RELATIVE;
constexpr uint64_t highest_address = 0x7fff'ffff'f000;

// What a file's code gets besides PROT_EXEC, for one of its GNU properties.
constexpr bool properties_give_rights = false;
constexpr uint32_t rights_for_property(uint32_t /*type*/, uint32_t /*value*/, uint64_t /*hwcap2*/)
{
    return 0;
}

// The vDSO's function to which a handler returns without SA_RESTORER.
constexpr std::string_view default_restorer;

// An entry of Linux's auxiliary vector, without the features that the LWK lacks.
constexpr uint64_t offered(uint64_t /*type*/, uint64_t value) { return value; }

inline std::span<const char> vdso_of_card() { return {card_vdso, card_vdso_end}; }

} // namespace nagi::arch

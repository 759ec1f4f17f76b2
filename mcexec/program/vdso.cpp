#include "mcexec/program/vdso.h"

#include <elf.h>

#include <span>

namespace nagi {
namespace {

template <class T> std::span<const T> table_at(uint64_t address, size_t count)
{
    return {reinterpret_cast<const T*>(address), count};
}

} // namespace

// Linux maps the whole file, with its sections, and links it at zero.
uint64_t find_in_vdso(uint64_t base, std::string_view name)
{
    if (base == 0)
        return 0;
    const Elf64_Ehdr& header = table_at<Elf64_Ehdr>(base, 1)[0];
    const auto sections = table_at<Elf64_Shdr>(base + header.e_shoff, header.e_shnum);
    for (const Elf64_Shdr& section : sections) {
        if (section.sh_type != SHT_DYNSYM)
            continue;
        const auto* const names = reinterpret_cast<const char*>(base + sections[section.sh_link].sh_offset);
        for (const Elf64_Sym& symbol :
             table_at<Elf64_Sym>(base + section.sh_offset, section.sh_size / sizeof(Elf64_Sym))) {
            if (names + symbol.st_name == name)
                return base + symbol.st_value;
        }
    }
    return 0;
}

} // namespace nagi

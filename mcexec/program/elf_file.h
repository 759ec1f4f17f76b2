#pragma once

#include <elf.h>

#include <array>
#include <optional>
#include <span>

#include "base/address.h"

namespace nagi {

// The headers of an ELF program, checked so that no arithmetic on its segments can overflow.
class ElfFile {
public:
    static constexpr size_t most_headers = 128;

    // Reads as pread does.
    using Reader = long (*)(void* source, void* to, size_t size, uint64_t offset);

    // Returns 0 or minus an errno: ENOEXEC if it is not a sound 64-bit program for this CPU.
    long read(Reader reader, void* source);
    long read(int descriptor);

    const Elf64_Ehdr& header() const { return header_; }
    std::span<const Elf64_Phdr> segments() const { return {segments_.data(), header_.e_phnum}; }
    const Elf64_Phdr* find(uint32_t type) const;

    // What its code gets besides PROT_EXEC. Nothing if the note with its GNU properties is not sound.
    std::optional<uint32_t> read_code_rights(int descriptor, uint64_t hwcap2) const;

    bool is_movable() const { return header_.e_type == ET_DYN; }
    Range extent() const { return extent_; } // Whole pages, before it is moved.
    size_t alignment() const { return alignment_; }

private:
    bool measure();

    Elf64_Ehdr header_{};
    std::array<Elf64_Phdr, most_headers> segments_;
    Range extent_;
    size_t alignment_ = page_size;
};

} // namespace nagi

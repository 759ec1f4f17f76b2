#include "mcexec/program/elf_file.h"

#include <cstring>

#include "arch/this/proxy/executable.h"
#include "mcexec/linux/calls.h"

namespace nagi {

long ElfFile::read(int descriptor)
{
    const auto reader = [](void* source, void* to, size_t size, uint64_t offset) {
        return linux_call(SYS_pread64, *static_cast<int*>(source), to, size, offset);
    };
    return read(reader, &descriptor);
}

long ElfFile::read(Reader reader, void* source)
{
    const long got = reader(source, &header_, sizeof header_, 0);
    const long table_size = header_.e_phnum * sizeof(Elf64_Phdr);
    if (got == sizeof header_ && std::memcmp(header_.e_ident, ELFMAG, SELFMAG) == 0 &&
        header_.e_machine == arch::elf_machine && (header_.e_type == ET_EXEC || header_.e_type == ET_DYN) &&
        header_.e_phentsize == sizeof(Elf64_Phdr) && header_.e_phnum <= most_headers &&
        reader(source, segments_.data(), table_size, header_.e_phoff) == table_size && measure())
        return 0;
    header_ = {};
    return got < 0 ? got : -ENOEXEC;
}

bool ElfFile::measure()
{
    extent_ = {UserAddr{arch::highest_address}, {}};
    alignment_ = page_size;
    for (const Elf64_Phdr& segment : segments()) {
        if (segment.p_type != PT_LOAD)
            continue;
        if (segment.p_filesz > segment.p_memsz || segment.p_memsz > arch::highest_address ||
            segment.p_vaddr > arch::highest_address - segment.p_memsz ||
            segment.p_offset > UINT64_MAX - segment.p_filesz ||
            (segment.p_filesz != 0 && !is_aligned(segment.p_vaddr - segment.p_offset)))
            return false;
        extent_.start = std::min(extent_.start, align_down(UserAddr{segment.p_vaddr}));
        extent_.end = std::max(extent_.end, align_up(UserAddr{segment.p_vaddr + segment.p_memsz}));
        if ((segment.p_align & (segment.p_align - 1)) == 0) // std::has_single_bit() may call libgcc.
            alignment_ = std::max<size_t>(alignment_, segment.p_align);
    }
    return !extent_.empty();
}

const Elf64_Phdr* ElfFile::find(uint32_t type) const
{
    const auto all = segments();
    const auto found = std::ranges::find(all, type, &Elf64_Phdr::p_type);
    return found == all.end() ? nullptr : &*found;
}

std::optional<uint32_t> ElfFile::read_code_rights(int descriptor, uint64_t hwcap2) const
{
    // Each property has a type, a size and data that is padded to two words. Linux allows no longer note.
    struct Note {
        Elf64_Nhdr header;
        std::array<char, 4> owner;
        std::array<uint32_t, 252> words;
    } note{};
    const Elf64_Phdr* const place = find(PT_GNU_PROPERTY);
    if (!place)
        return 0;
    if (place->p_filesz > sizeof note)
        return std::nullopt;
    const long room = linux_call(SYS_pread64, descriptor, &note, place->p_filesz, place->p_offset) -
                      long{offsetof(Note, words)};
    if (room < 0 || note.header.n_type != NT_GNU_PROPERTY_TYPE_0 ||
        note.header.n_namesz != note.owner.size() || note.owner != std::to_array(ELF_NOTE_GNU) ||
        note.header.n_descsz > room || note.header.n_descsz % 8 != 0)
        return std::nullopt;

    uint32_t rights = 0;
    for (auto left = std::span(note.words).first(note.header.n_descsz / 4); !left.empty();) {
        const size_t length = 2 + align_up(size_t{left[1]}, 8) / 4;
        if (length > left.size())
            return std::nullopt;
        if (left[1] == sizeof(uint32_t))
            rights |= arch::rights_for_property(left[0], left[2], hwcap2);
        left = left.subspan(length);
    }
    return rights;
}

} // namespace nagi

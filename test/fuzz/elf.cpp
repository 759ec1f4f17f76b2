// Whatever ElfFile accepts, the loader may compute with.
#include <bit>
#include <cerrno>
#include <cstring>

#include "arch/this/proxy/executable.h"
#include "mcexec/program/elf_file.h"
#include "test/fuzz/property.h"

using namespace nagi;

namespace {

using Bytes = std::span<const uint8_t>;

long read_bytes(void* source, void* to, size_t size, uint64_t offset)
{
    const Bytes file = *static_cast<Bytes*>(source);
    if (static_cast<long>(offset) < 0)
        return -EINVAL;
    const Bytes rest = file.subspan(std::min(offset, file.size()));
    size = std::min(size, rest.size());
    std::memcpy(to, rest.data(), size);
    return size;
}

uint64_t sum(uint64_t first, uint64_t second)
{
    require(first + second >= first, "a segment's end does not wrap, in memory or in the file");
    return first + second;
}

void check_segment(const ElfFile& elf, const Elf64_Phdr& segment)
{
    const Range range{UserAddr{segment.p_vaddr}, UserAddr{sum(segment.p_vaddr, segment.p_memsz)}};
    require(elf.extent().contains(range), "the extent holds each segment");
    require(segment.p_filesz <= segment.p_memsz, "a segment holds its part of the file");
    require(segment.p_filesz == 0 || segment.p_vaddr % page_size == segment.p_offset % page_size,
            "a segment can be mapped from the file");
    sum(segment.p_offset, segment.p_filesz);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    Bytes file(data, size);
    ElfFile elf;
    if (const long result = elf.read(read_bytes, &file); result != 0) {
        require(result == -ENOEXEC, "a file that can be read is refused with ENOEXEC");
        require(elf.segments().empty(), "a refused file has no segments");
        return 0;
    }

    const Bytes table = file.subspan(std::min(elf.header().e_phoff, size));
    require(table.size() >= elf.segments().size_bytes() &&
                std::memcmp(table.data(), elf.segments().data(), elf.segments().size_bytes()) == 0,
            "the segments are the file's");
    const Range extent = elf.extent();
    require(!extent.empty() && is_aligned(extent.start) && is_aligned(extent.end),
            "the extent is whole pages");
    require(raw(extent.end) <= arch::highest_address, "the extent has a program's addresses");
    require(std::has_single_bit(elf.alignment()) && elf.alignment() >= page_size,
            "the alignment is a power of two, and at least a page");
    for (const Elf64_Phdr& segment : elf.segments()) {
        if (segment.p_type == PT_LOAD)
            check_segment(elf, segment);
    }
    return 0;
}

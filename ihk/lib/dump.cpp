#include "ihk/lib/dump.h"

#include <fcntl.h>
#include <sys/procfs.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "admin/dump_format.h"
#include "ihk/lib/error.h"
#include "nagi_build_id.h"

namespace nagi::ihk {
namespace {

// The note "NAGI" of this type has the version of the dump's layout, and the build.
constexpr uint32_t version_note = 0x4e414749;
constexpr uint64_t dump_version = 1;

template <class Record> void append(std::string& bytes, const Record& record)
{
    bytes.append(reinterpret_cast<const char*>(&record), sizeof record);
}

template <class Content>
void append_note(std::string& notes, const char (&name)[5], uint32_t type, Content content)
{
    static_assert(sizeof content % 4 == 0);
    append(notes, Elf64_Nhdr{sizeof name, sizeof content, type});
    notes.append(name).append(4, '\0');
    append(notes, content);
}

// It is the CPU's number. But gdb takes 0, which a card has, for no thread at all.
pid_t thread_id_of(uint32_t cpu) { return cpu != 0 ? static_cast<pid_t>(cpu) : NAGI_MAX_CPUS; }

// A core that is still running has no registers to show.
std::string make_notes(PartitionMemory& memory, const nagi_boot& boot)
{
    std::string notes;
    for (const uint64_t record : std::span(boot.cores, std::min<size_t>(boot.core_count, NAGI_MAX_CPUS))) {
        elf_prstatus thread{};
        static_assert(sizeof thread.pr_reg == sizeof(nagi_core_record::crash_registers));
        thread.pr_pid = thread_id_of(memory.read<uint32_t>(record + offsetof(nagi_core_record, cpu)));
        memory.read(record + offsetof(nagi_core_record, crash_registers),
                    {reinterpret_cast<char*>(&thread.pr_reg), sizeof thread.pr_reg});
        append_note(notes, "CORE", NT_PRSTATUS, thread);
    }
    append_note(notes, "NAGI", version_note, std::array<uint64_t, 2>{dump_version, NAGI_BUILD_ID});
    return notes;
}

// ELF's header has 16 bits for the number of segments. Beyond that, the first section header holds it.
std::string make_header(size_t segments)
{
    Elf64_Ehdr header{};
    const std::array<unsigned char, 7> identity{ELFMAG0,    ELFMAG1,     ELFMAG2,   ELFMAG3,
                                                ELFCLASS64, ELFDATA2LSB, EV_CURRENT};
    std::ranges::copy(identity, header.e_ident);
    header.e_type = ET_CORE;
    header.e_machine = arch::elf_machine;
    header.e_version = EV_CURRENT;
    header.e_ehsize = sizeof header;
    header.e_phoff = sizeof header + sizeof(Elf64_Shdr);
    header.e_phentsize = sizeof(Elf64_Phdr);
    header.e_phnum = std::min<size_t>(segments, PN_XNUM);
    Elf64_Shdr overflow{};
    if (segments >= PN_XNUM) {
        header.e_shoff = sizeof header;
        header.e_shentsize = sizeof overflow;
        header.e_shnum = 1;
        overflow.sh_info = segments;
    }
    std::string bytes;
    append(bytes, header);
    append(bytes, overflow);
    return bytes;
}

// The file holds each page once, in the order of the direct map. Other mappings point into that.
class CoreFile {
public:
    CoreFile(std::vector<Mapping> stored, const std::vector<Mapping>& aliases, const std::string& notes)
        : stored_(std::move(stored)), head_(make_header(1 + stored_.size() + aliases.size()))
    {
        const uint64_t notes_offset =
            head_.size() + (1 + stored_.size() + aliases.size()) * sizeof(Elf64_Phdr);
        size_ = align_up(notes_offset + notes.size());
        for (const Mapping& run : stored_)
            offsets_.push_back(std::exchange(size_, size_ + run.size));

        append(head_, Elf64_Phdr{PT_NOTE, 0, notes_offset, 0, 0, notes.size(), 0, 4});
        for (const Mapping& mapping : stored_)
            append_segment(mapping);
        for (const Mapping& mapping : aliases)
            append_segment(mapping);
        head_ += notes;
    }

    // Pages of zeros are left as holes.
    void write(PartitionMemory& memory, const File& file, const std::string& path) const
    {
        const auto put = [&](std::span<const char> bytes, uint64_t offset) {
            errno = ENOSPC; // A short write sets none.
            check(pwrite(file.get(), bytes.data(), bytes.size(), offset) == std::ssize(bytes), "write", path);
        };
        std::vector<char> page(page_size);
        put(head_, 0);
        for (size_t run = 0; run < stored_.size(); run++) {
            for (uint64_t at = 0; at < stored_[run].size; at += page_size) {
                memory.read(stored_[run].physical + at, page);
                if (page[0] != 0 || std::memcmp(page.data(), page.data() + 1, page_size - 1) != 0)
                    put(page, offsets_[run] + at);
            }
        }
        check(ftruncate(file.get(), size_) == 0 && fsync(file.get()) == 0, "write", path);
    }

private:
    void append_segment(const Mapping& mapping)
    {
        const auto after = std::ranges::upper_bound(stored_, mapping.physical, {}, &Mapping::physical);
        const size_t run = after - stored_.begin() - 1;
        const uint64_t offset = offsets_.at(run) + mapping.physical - stored_[run].physical;
        append(head_, Elf64_Phdr{PT_LOAD, PF_R | PF_W | PF_X, offset, mapping.address, mapping.physical,
                                 mapping.size, mapping.size, page_size});
    }

    std::vector<Mapping> stored_;
    std::vector<uint64_t> offsets_;
    std::string head_;
    uint64_t size_;
};

} // namespace

DumpLevel dump_level(int number)
{
    const auto level = static_cast<DumpLevel>(number);
    if (level != DumpLevel::AllMemory && level != DumpLevel::KernelMemory)
        throw Error(EINVAL, "there is no dump level {}: use 0 for all memory, or 24 for the kernel's",
                    number);
    return level;
}

void write_core(PartitionMemory& memory, uint64_t boot_record, const std::string& path, DumpLevel level)
{
    const auto boot = memory.read<nagi_boot>(boot_record);
    const std::vector<Mapping> mappings = kernel_mappings(memory, boot);
    const CoreFile core(level == DumpLevel::AllMemory ? whole_direct_map(memory)
                                                      : kernel_direct_map(memory, boot, mappings),
                        mappings, make_notes(memory, boot));
    const File file(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    try {
        core.write(memory, file, path);
    } catch (...) {
        unlink(path.c_str());
        throw;
    }
}

void dump(const Instance& instance, const std::string& path, DumpLevel level)
{
    const Device& device = instance.device();
    const std::vector<uint64_t> layout = device.list<uint64_t>(NAGI_GET_LAYOUT);
    std::vector<nagi_chunk> chunks((layout.size() - 1) * sizeof(uint64_t) / sizeof(nagi_chunk));
    std::memcpy(chunks.data(), &layout[1], std::span(chunks).size_bytes());
    PartitionMemory memory(chunks, [&device](uint64_t block) {
        return device.list<char>(NAGI_READ_MEMORY, block, NAGI_CHUNK_ALIGN);
    });
    write_core(memory, layout[0], path, level);
}

} // namespace nagi::ihk

#include "mcexec/program/elf_file.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "arch/this/proxy/executable.h"
#include "mcexec/linux/calls.h"
#include "test/unit/kernel/seeds.h"

namespace nagi {
namespace {

struct Sample {
    Elf64_Ehdr header{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                      ET_DYN,
                      arch::elf_machine,
                      EV_CURRENT,
                      0x1000,
                      sizeof header,
                      0,
                      0,
                      sizeof header,
                      sizeof(Elf64_Phdr),
                      2,
                      0,
                      0,
                      0};
    std::array<Elf64_Phdr, 2> segments{{{PT_LOAD, PF_R | PF_X, 0x1000, 0x1000, 0, 0x123, 0x123, 0x20'0000},
                                        {PT_LOAD, PF_R | PF_W, 0x1200, 0x3200, 0, 0x100, 0x2000, 0x1000}}};
};

long read_sample(ElfFile& elf, Sample sample)
{
    return elf.read(
        [](void* source, void* to, size_t size, uint64_t offset) -> long {
            offset = std::min(offset, sizeof(Sample));
            size = std::min(size, sizeof(Sample) - offset);
            std::memcpy(to, static_cast<char*>(source) + offset, size);
            return size;
        },
        &sample);
}

template <class Change> long read_changed(Change change)
{
    Sample sample;
    change(sample);
    ElfFile elf;
    return read_sample(elf, sample);
}

TEST(ElfFile, MeasuresItsSegments)
{
    ElfFile elf;
    ASSERT_EQ(read_sample(elf, {}), 0);
    EXPECT_EQ(elf.extent(), (Range{UserAddr{0x1000}, UserAddr{0x6000}}));
    EXPECT_EQ(elf.alignment(), 0x20'0000U);
    EXPECT_TRUE(elf.is_movable());
    EXPECT_EQ(elf.find(PT_INTERP), nullptr);
}

TEST(ElfFile, ReadsThisProgramAsLinuxDid)
{
    const Descriptor self(open("/proc/self/exe", O_RDONLY));
    ElfFile elf;
    ASSERT_EQ(elf.read(self.get()), 0);
    ASSERT_EQ(elf.segments().size(), getauxval(AT_PHNUM));
    EXPECT_EQ(std::memcmp(elf.segments().data(), reinterpret_cast<void*>(getauxval(AT_PHDR)),
                          elf.segments().size_bytes()),
              0);
}

TEST(ElfFile, RefusesWhatCannotBeLoaded)
{
    EXPECT_EQ(read_changed([](Sample& s) { s.header.e_machine = EM_386; }), -ENOEXEC);
    EXPECT_EQ(read_changed([](Sample& s) { s.header.e_type = ET_REL; }), -ENOEXEC);
    EXPECT_EQ(read_changed([](Sample& s) { s.header.e_phnum = 0; }), -ENOEXEC);
    EXPECT_EQ(read_changed([](Sample& s) { s.header.e_phnum = 3; }), -ENOEXEC);
    EXPECT_EQ(read_changed([](Sample& s) { s.segments[0].p_filesz = 0x124; }), -ENOEXEC);
    EXPECT_EQ(read_changed([](Sample& s) { s.segments[1].p_offset = 0x1201; }), -ENOEXEC);
    const auto wrap_in_file = [](Sample& s) {
        s.segments[1].p_offset |= -page_size;
        s.segments[1].p_filesz = s.segments[1].p_memsz = page_size;
    };
    EXPECT_EQ(read_changed(wrap_in_file), -ENOEXEC);
    EXPECT_EQ(read_changed([](Sample& s) { s.segments[1].p_memsz = -0x1000UL; }), -ENOEXEC);
}

// The file has the words of the note after its headers.
std::optional<uint32_t> rights_for_note(const std::vector<uint32_t>& note)
{
    Sample sample;
    sample.segments[1] = {PT_GNU_PROPERTY, PF_R, sizeof sample, 0, 0, note.size() * 4, 0, 8};
    const Descriptor file(memfd_create("program", 0));
    EXPECT_GT(write(file.get(), &sample, sizeof sample), 0);
    EXPECT_GT(write(file.get(), note.data(), note.size() * 4), 0);
    ElfFile elf;
    EXPECT_EQ(elf.read(file.get()), 0);
    return elf.read_code_rights(file.get(), ~uint64_t{0});
}

TEST(ElfFile, ChecksItsProperties)
{
    constexpr uint32_t gnu = 0x554e47, kind = NT_GNU_PROPERTY_TYPE_0,
                       features = GNU_PROPERTY_AARCH64_FEATURE_1_AND;
    EXPECT_EQ(rights_for_note({4, 24, kind, gnu, 1, 0, features, 4, 1, 0}),
              arch::rights_for_property(features, 1, ~uint64_t{0}));
    EXPECT_EQ(rights_for_note({4, 16, kind, gnu, features, 4, 2, 0}), 0U);
    EXPECT_EQ(rights_for_note({4, 0, kind}), std::nullopt);
    EXPECT_EQ(rights_for_note({4, 0, kind + 1, gnu}), std::nullopt);
    EXPECT_EQ(rights_for_note({4, 0, kind, gnu + 1}), std::nullopt);
    EXPECT_EQ(rights_for_note({4, 24, kind, gnu, features, 4, 1, 0}), std::nullopt);
    EXPECT_EQ(rights_for_note({4, 12, kind, gnu, features, 4, 1}), std::nullopt);
    EXPECT_EQ(rights_for_note({4, 16, kind, gnu, features, ~0U, 1, 0}), std::nullopt);
    std::vector<uint32_t> too_long{4, 0, kind, gnu};
    too_long.resize(257);
    EXPECT_EQ(rights_for_note(too_long), std::nullopt);
}

class ElfFileTest : public Seeded {};

TEST_P(ElfFileTest, WhateverItAcceptsLiesWithinItsExtent)
{
    int accepted = 0;
    for (int round = 0; round < 3000; round++) {
        Sample sample;
        for (int change = 0; change < 3; change++)
            reinterpret_cast<uint8_t*>(&sample)[below(sizeof sample)] = below(2) == 0 ? 0xff : below(256);
        ElfFile elf;
        if (read_sample(elf, sample) < 0)
            continue;
        accepted++;
        ASSERT_LE(raw(elf.extent().end), arch::highest_address);
        for (const Elf64_Phdr& segment : elf.segments()) {
            const Range range = Range::at(UserAddr{segment.p_vaddr}, segment.p_memsz);
            ASSERT_TRUE(segment.p_type != PT_LOAD ||
                        (range.start <= range.end && elf.extent().contains(range)));
        }
    }
    EXPECT_GT(accepted, 100);
}

RUN_WITH_SEEDS(ElfFileTest);

} // namespace
} // namespace nagi

// The ELF files that go in and come out: the image, and dumps.
#include <elf.h>
#include <gmock/gmock.h>

#include <random>

#include "admin/dump_format.h"
#include "ihk/lib/dump.h"
#include "ihk/lib/error.h"
#include "ihk/lib/image.h"
#include "nagi_build_id.h"

namespace nagi::ihk {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

struct ImageFile {
    Elf64_Ehdr header{};
    Elf64_Phdr segments[2]{
        {PT_LOAD, 0, offsetof(ImageFile, code), NAGI_IMAGE_BASE, 0, sizeof code, sizeof code, 0},
        {PT_LOAD, 0, offsetof(ImageFile, data), NAGI_IMAGE_BASE + 64, 0, 4, 4096, 0}};
    nagi_image_header code{NAGI_IMAGE_MAGIC, NAGI_BUILD_ID, NAGI_IMAGE_BASE, 8192, NAGI_PAGE_SIZE};
    char data[8] = "data";

    ImageFile()
    {
        std::memcpy(header.e_ident, ELFMAG, SELFMAG);
        header.e_phoff = offsetof(ImageFile, segments);
        header.e_phnum = 2;
    }

    std::string flattened(size_t size = sizeof(ImageFile)) const
    {
        const std::vector<char> exact(reinterpret_cast<const char*>(this),
                                      reinterpret_cast<const char*>(this) + size);
        return flatten_image({exact.data(), size}, "x.img");
    }
};

TEST(Image, SegmentsLieAtTheirAddresses)
{
    constexpr size_t code_size = sizeof ImageFile::code;
    EXPECT_EQ(ImageFile().flattened().substr(code_size), std::string(64 - code_size, 0) + "data");
}

TEST(Image, DamageIsNamed)
{
    for (size_t size = 0; size < sizeof(ImageFile) - 4; size++)
        EXPECT_THROW(ImageFile().flattened(size), Error) << size;
    ImageFile file;
    file.code.build_id++;
    EXPECT_THAT([&] { file.flattened(); }, ThrowsMessage<Error>(HasSubstr("x.img comes from another build")));
    file.segments[1].p_offset = ~0ULL;
    EXPECT_THAT([&] { file.flattened(); }, ThrowsMessage<Error>(HasSubstr("cut short")));
    file.segments[1].p_vaddr = NAGI_IMAGE_BASE + NAGI_CHUNK_ALIGN - 2;
    EXPECT_THAT([&] { file.flattened(); }, ThrowsMessage<Error>(HasSubstr("other addresses")));
}

// Two chunks of one block. The first holds the boot record, a page table and one mapped page.
class Dump : public testing::Test {
protected:
    static constexpr uint64_t low = 0x400000, high = 0x1'0000'0000, root = low + 0x10000,
                              stack = low + 0x60000;
    const uint64_t used = root - low + 4 * page_size;
    static constexpr uint64_t stack_address = 0xffff'c000'0000'0000, object = high + 0x5008,
                              user_page = high + 0x19000;

    Dump()
    {
        at(low + offsetof(nagi_boot, page_table)) = root;
        constexpr uint64_t valid = 3; // On either processor.
        uint64_t table = root;
        for (int level = arch::top_table_level; level >= 0; level--, table += page_size) {
            const uint64_t index =
                (stack_address & ~arch::kernel_address_bits) >> (page_shift + (page_shift - 3) * level);
            at(table + index * 8 % page_size) = (level > 0 ? table + page_size : stack) | valid;
        }
        at(stack) = NAGI_DIRECT_MAP + object;
        at(object) = 111;
        at(user_page) = 222;
    }
    ~Dump() override { unlink(path_.c_str()); }

    uint64_t& at(uint64_t address)
    {
        return *reinterpret_cast<uint64_t*>(&blocks_[address >= high][address % NAGI_CHUNK_ALIGN]);
    }

    void write(DumpLevel level)
    {
        PartitionMemory memory({{low, NAGI_CHUNK_ALIGN, used, 0}, {high, NAGI_CHUNK_ALIGN, 0, 0}},
                               [this](uint64_t block) { return blocks_.at(block); });
        unlink(path_.c_str());
        write_core(memory, low, path_, level);
        core_ = read_text(path_).value_or("");
    }

    // As a debugger would find it.
    std::optional<uint64_t> word_at(uint64_t address) const
    {
        const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(core_.data());
        for (const auto& segment :
             std::span(reinterpret_cast<const Elf64_Phdr*>(&core_[header.e_phoff]), header.e_phnum)) {
            if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
                return *reinterpret_cast<const uint64_t*>(
                    &core_.at(segment.p_offset + address - segment.p_vaddr));
        }
        return std::nullopt;
    }

private:
    std::vector<std::vector<char>> blocks_{2, std::vector<char>(NAGI_CHUNK_ALIGN)};
    std::string path_ = testing::TempDir() + "nagi-dump-" + std::to_string(getpid());
    std::string core_;
};

TEST_F(Dump, TheKernelLevelFollowsPointersAndLeavesOutTheRest)
{
    write(DumpLevel::KernelMemory);
    EXPECT_EQ(word_at(stack_address), NAGI_DIRECT_MAP + object);
    EXPECT_EQ(word_at(NAGI_DIRECT_MAP + object), 111);
    EXPECT_EQ(word_at(NAGI_DIRECT_MAP + user_page), std::nullopt);
}

TEST_F(Dump, LevelZeroHasEverything)
{
    write(DumpLevel::AllMemory);
    EXPECT_EQ(word_at(stack_address), NAGI_DIRECT_MAP + object);
    EXPECT_EQ(word_at(NAGI_DIRECT_MAP + user_page), 222);
}

TEST_F(Dump, DamagedMemoryStillGivesAFile)
{
    std::mt19937_64 random(3);
    for (int round = 0; round < 8; round++) {
        for (int damage = 0; damage < 300; damage++) {
            const uint64_t near = low + random() % used;
            at(low + random() % used / 8 * 8) =
                std::array<uint64_t, 3>{random(), near, NAGI_DIRECT_MAP + near}[random() % 3];
        }
        write(DumpLevel::KernelMemory);
        EXPECT_EQ(word_at(NAGI_DIRECT_MAP + root), at(root));
    }
}

} // namespace
} // namespace nagi::ihk

#include "test/unit/mcstage/scratch.h"
#include "tools/mcstage/copy/draft.h"
#include "tools/mcstage/state/journal.h"

#include <random>

namespace nagi::stage {
namespace {

using JournalTest = InScratch;
using CopyTest = InScratch;

const Settings settings{"00ff",     "/global/a \"b\"", 1000,   5, 2.5, {"*.tmp", "two\nlines"},
                        {"fort.*"}, {true, false},     "/tape"};
const OnChunk carry_on = [](uint64_t) {};

Metadata file_numbered(uint64_t inode)
{
    Metadata meta = {};
    meta.st_ino = inode;
    meta.st_mode = S_IFREG | 0644;
    meta.st_mtim = {-7, 5};
    return meta;
}

TEST_F(JournalTest, KeepsAnyFileName)
{
    Journal written = Journal::create(scratch / "journal", settings);
    const std::vector<std::string> names{"a b", "quote\"", "back\\", "x\nstarted\n", "\xff\xfe", "d/e"};
    for (const std::string& name : names) {
        written.record(name, {Role::Input, file_numbered(name.size())});
        written.begin_drafts(name, 5);
    }
    written.forget("a b");
    written.end_drafts("d/e");
    written.supersede({Stamp(file_numbered(9))});

    const Journal read = Journal::load(scratch / "journal");
    EXPECT_TRUE(read.settings() == settings);
    for (const std::string& name : names)
        EXPECT_EQ(read.is_untouched(name, file_numbered(name.size())), name != "a b") << name;
    EXPECT_EQ(read.draft_directories(), written.draft_directories());
    EXPECT_TRUE(read.is_superseded(file_numbered(9)));
    EXPECT_FALSE(read.is_superseded(file_numbered(8)));
    EXPECT_FALSE(read.started());
}

TEST_F(JournalTest, CutAtAnyByteKeepsTheWholeRecordsAndGoesOn)
{
    const fs::path file = scratch / "journal";
    Journal journal = Journal::create(file, settings);
    std::vector<uint64_t> ends{fs::file_size(file)};
    for (const char* name : {"one", "t\nwo", "three"}) {
        journal.record(name, {Role::Preexisting, file_numbered(1)});
        ends.push_back(fs::file_size(file));
    }
    const std::string whole = contents(file);
    for (size_t size = 0; size <= whole.size(); ++size) {
        put(file, whole.substr(0, size));
        if (size < ends.front()) {
            EXPECT_NE(complaint([&] { Journal::load(file); }), "") << size;
            continue;
        }
        const size_t records = std::upper_bound(ends.begin(), ends.end(), size) - ends.begin() - 1;
        Journal::load(file).record("later", {Role::Preexisting, file_numbered(9)});
        EXPECT_EQ(Journal::load(file).entries().size(), records + 1) << size;
    }
}

TEST_F(JournalTest, RefusesOtherFormatsAndLeavesThemAlone)
{
    put(scratch / "journal", "mcstage-journal 3\nmore");
    EXPECT_COMPLAINT(Journal::load(scratch / "journal"), "needs a newer mcstage");
    EXPECT_EQ(contents(scratch / "journal"), "mcstage-journal 3\nmore");
    put(scratch / "journal", "dear diary\n");
    EXPECT_COMPLAINT(Journal::load(scratch / "journal"), "is not a journal");
}

TEST_F(JournalTest, IgnoresAPathThatLeavesTheDirectory)
{
    for (const char* path : {"../up", "a/../../up", "/etc/up"}) {
        Journal::create(scratch / "journal", settings).record(path, {Role::Input, file_numbered(1)});
        EXPECT_TRUE(Journal::load(scratch / "journal").entries().empty()) << path;
    }
}

TEST(Patterns, AreForNamesUnlessTheyHaveASlash)
{
    EXPECT_TRUE(matches_any("a/b.tmp/c", {"*.tmp"}));
    EXPECT_TRUE(matches_any("a/b/c", {"x", "a/b"}));
    EXPECT_FALSE(matches_any("x/a/b", {"a/b"}));
    EXPECT_FALSE(matches_any("a/b.tmp2", {"*.tmp"}));
}

TEST_F(CopyTest, KeepsContentsModeTimeAndHoles)
{
    const fs::path from = scratch / "from", to = scratch / "to";
    put(from, "start");
    fs::resize_file(from, 9 << 20);
    put(from, "middle", std::ios::app);
    fs::resize_file(from, 15 << 20);
    fs::permissions(from, fs::perms(0751));
    Source source(from);
    Draft draft(source, scratch / "draft", carry_on);
    Draft::sync({&draft});
    draft.check(carry_on);
    draft.rename_to(to);

    const Metadata copy = metadata_of(to).value();
    EXPECT_TRUE(contents(to) == contents(from));
    EXPECT_TRUE(Stamp(copy).looks_like(Stamp(source.meta)));
    EXPECT_EQ(copy.st_mode, source.meta.st_mode);
    EXPECT_LT(copy.st_blocks * 512, 1 << 20);
}

TEST_F(CopyTest, ACopyThatReadsBackDifferentIsRefusedAndGoes)
{
    put(scratch / "from", "the data");
    Source source(scratch / "from");
    {
        const Draft draft(source, scratch / "draft", carry_on);
        put(scratch / "draft", "the dada");
        EXPECT_COMPLAINT(draft.check(carry_on), "read back different");
    }
    EXPECT_FALSE(fs::exists(scratch / "draft"));
}

TEST_F(CopyTest, APackedFileReadsTheSameAtAnyOffset)
{
    std::mt19937 random(1);
    std::string bytes(2'200'000, 'a');
    std::generate_n(bytes.begin(), 1'200'000, [&] { return static_cast<char>(random()); });
    put(scratch / "from", bytes);
    const Fd store = use_store(scratch);
    for (const Packing packing : {Packing{true, false}, Packing{false, true}, Packing{true, true}}) {
        Source source(scratch / "from");
        const Draft draft(source, scratch / "draft", carry_on, packing, scratch / store_name);
        Source packed(draft.path(), true);
        for (int round = 0; round < 20; ++round) {
            const size_t offset = random() % (bytes.size() + 1), size = random() % 300'000;
            std::string part(size, '\0');
            part.resize(packed.read(part, offset));
            ASSERT_TRUE(part == bytes.substr(offset, size)) << offset << ' ' << size;
        }
    }
}

TEST_F(CopyTest, NoDamageToAPackedFileGivesOtherContents)
{
    const std::string bytes = std::string(5000, 'a') + "the end";
    put(scratch / "from", bytes);
    Source source(scratch / "from");
    const Draft draft(source, scratch / "draft", carry_on, {true, false});
    const std::string packed = contents(draft.path());
    for (size_t at = 0; at < packed.size(); ++at) {
        std::string flipped = packed;
        flipped[at] ^= 0x41;
        for (const std::string& damaged : {flipped, packed.substr(0, at)}) {
            put(scratch / "damaged", damaged);
            complaint([&] { EXPECT_TRUE(Source(scratch / "damaged", true).same_contents(source)) << at; });
        }
    }
}

} // namespace
} // namespace nagi::stage

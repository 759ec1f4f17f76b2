// The tree and the mover, driven as FUSE would drive them. No mount is needed.
#include "test/unit/mcstage/scratch.h"
#include "tools/mcstage/copy/archive.h"
#include "tools/mcstage/move/mover.h"
#include "tools/mcstage/move/recovery.h"
#include "tools/mcstage/operations/operations.h"

#include <random>

namespace nagi::stage {
namespace {

class TreeTest : public InScratch {
protected:
    TreeTest()
    {
        fs::create_directory(scratch / "local");
        fs::create_directory(global);
        local.emplace(scratch / "local");
    }

    void start(uint64_t capacity = 1 << 30, Packing packing = {})
    {
        store = packing.any() ? use_store(global) : Fd();
        journal = Journal::create(local->journal(),
                                  {"0123456789abcdef", global, capacity, 0, 1, {}, {}, packing, ""});
        journal->start();
        tree.emplace(*local, *journal, progress);
    }

    // As after a kill: only what is on storage is left.
    void crash_and_resume()
    {
        mover.reset();
        tree.reset();
        journal = Journal::load(local->journal());
        remove_drafts(*local, *journal);
        EXPECT_EQ(move_the_rest(*local, *journal, progress, 0), std::vector<std::string>());
    }

    Name name(const std::string& text) { return {&tree->root, text}; }

    // Linux holds a node for the length of a request.
    template <class Work> bool with_node(const std::string& text, Work work)
    {
        Node* const node = look_up(*tree, name(text));
        if (!node)
            return false;
        ++node->uses;
        work(*node);
        --node->uses;
        tree->drop_if_unused(*node);
        return true;
    }

    void write(const std::string& text, const std::string& bytes, int flags = O_TRUNC)
    {
        const std::lock_guard lock(tree->mutex);
        std::unique_ptr<Handle> handle;
        if (!with_node(text, [&](Node& node) { handle = open_node(*tree, node, O_WRONLY | flags); }))
            handle = create_file(*tree, name(text), {0666, 022}, O_WRONLY | O_CREAT | flags);
        const off_t offset = flags & O_APPEND ? tree->attributes(handle->node).st_size : 0;
        EXPECT_EQ(write_file(*tree, *handle, bytes, offset, flags & O_APPEND), bytes.size());
        release(*tree, std::move(handle));
    }

    std::optional<std::string> read(const std::string& text)
    {
        const std::lock_guard lock(tree->mutex);
        std::optional<std::string> bytes;
        with_node(text, [&](Node& node) {
            std::unique_ptr<Handle> handle = open_node(*tree, node, O_RDONLY);
            bytes.emplace(tree->attributes(node).st_size, '\0');
            read_file(*tree, *handle, *bytes, 0);
            release(*tree, std::move(handle));
        });
        return bytes;
    }

    void rename(const std::string& from, const std::string& to)
    {
        const std::lock_guard lock(tree->mutex);
        with_node(from, [&](Node&) {
            if (!with_node(to, [&](Node&) { rename_node(*tree, name(from), name(to), 0); }))
                rename_node(*tree, name(from), name(to), 0);
        });
    }

    void remove(const std::string& text)
    {
        const std::lock_guard lock(tree->mutex);
        with_node(text, [&](Node&) { remove_file(*tree, name(text)); });
    }

    std::map<std::string, std::string> arrived() const
    {
        std::map<std::string, std::string> files;
        for (const DirEntry& entry : list(global))
            files[entry.name] = contents(global / entry.name);
        return files;
    }

    using Files = std::map<std::string, std::string>;
    const fs::path global = scratch / "global";
    Progress progress{true};
    Fd store;
    std::optional<Workspace> local;
    std::optional<Journal> journal;
    std::optional<Tree> tree;
    std::optional<Mover> mover;
};

TEST_F(TreeTest, AnOldVersionStaysUntilTheNewOneHasArrived)
{
    put(global / "state", "old");
    start();
    write("state", "new");
    EXPECT_EQ(read("state"), "new");
    EXPECT_EQ(arrived(), (Files{{"state", "old"}}));
    crash_and_resume();
    EXPECT_EQ(arrived(), (Files{{"state", "new"}}));
}

TEST_F(TreeTest, DeletingAStagedFileDeletesWhatItWasToReplace)
{
    put(global / "state", "old");
    start();
    write("state", "new");
    remove("state");
    EXPECT_EQ(read("state"), std::nullopt);
    crash_and_resume();
    EXPECT_EQ(arrived(), Files());
}

TEST_F(TreeTest, ALostJournalCostsAConflictAndNoData)
{
    put(global / "state", "old");
    start();
    const auto size = fs::file_size(local->journal());
    write("state", "new");
    fs::resize_file(local->journal(), size);
    crash_and_resume();
    EXPECT_EQ(arrived(), (Files{{"state", "new"}, {"state.conflict-01234567-1", "old"}}));
}

TEST_F(TreeTest, MovingChangesNothingThatTheJobCanSee)
{
    start();
    write("out", "data");
    Node& node = *Tree::known(name("out"));
    ++node.uses;
    const Metadata file = tree->attributes(node), directory = tree->attributes(tree->root);
    EXPECT_EQ(Mover(*tree).drain(), std::vector<std::string>());
    ASSERT_EQ(node.place, Place::Global);
    for (const auto& [before, after] :
         {std::pair(file, tree->attributes(node)), std::pair(directory, tree->attributes(tree->root))}) {
        EXPECT_TRUE(Stamp(before) == Stamp(after));
        EXPECT_EQ(nanoseconds(before.st_ctim), nanoseconds(after.st_ctim));
    }
}

TEST_F(TreeTest, RandomJobsAgreeWithAModelWhileFilesMove)
{
    for (unsigned seed = 0; seed < 4; ++seed) {
        std::mt19937 random(seed);
        Files model = arrived();
        start(20'000, {seed % 2 == 1, false});
        mover.emplace(*tree);
        for (int step = 0; step < 150; ++step) {
            const std::string one(1, 'a' + random() % 5), other(1, 'a' + random() % 5);
            const std::string bytes(random() % 9000, static_cast<char>('0' + step % 64));
            if (const unsigned kind = random() % 6; kind < 3) {
                write(one, model[one] = bytes);
            } else if (kind == 3) {
                write(one, bytes, O_APPEND);
                model[one] += bytes;
            } else if (kind == 4) {
                remove(one);
                model.erase(one);
            } else if (model.contains(one) && one != other) {
                rename(one, other);
                model[other] = model.extract(one).mapped();
            }
            ASSERT_TRUE(read(other) == (model.contains(other) ? std::optional(model[other]) : std::nullopt))
                << seed << ' ' << step;
        }
        crash_and_resume();
        store = Fd();
        EXPECT_EQ(restore(global, global, progress), std::vector<std::string>());
        ASSERT_TRUE(arrived() == model) << seed;
    }
}

} // namespace
} // namespace nagi::stage

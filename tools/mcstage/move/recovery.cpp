#include "tools/mcstage/move/recovery.h"

#include "tools/mcstage/move/mover.h"
#include "tools/mcstage/state/inputs.h"

#include <csignal>

namespace nagi::stage {
namespace {

using namespace std::chrono_literals;

// Linux grants a read lease only while no process has the file open for writing or mapped writable.
bool has_writer(const std::string& path)
{
    const Fd file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    return fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
}

// A process outside the job's view may have written straight to the local directory.
void hold_back_open_files(Tree& tree)
{
    std::signal(SIGIO, SIG_IGN);
    // A killed process takes a moment to close its files.
    const Clock::time_point deadline = Clock::now() + 2s;
    for (const auto& [turn, node] : std::map(tree.due))
        while (S_ISREG(node->type) && has_writer(tree.local_path(*node))) {
            std::this_thread::sleep_for(20ms);
            if (Clock::now() > deadline) {
                tree.errors.push_back(Tree::path_of(*node) + ": a process still has it open for writing");
                tree.set_place(*node, Place::LocalOnly);
                break;
            }
        }
}

} // namespace

void remove_drafts(const Workspace& local, Journal& journal)
{
    const Settings& settings = journal.settings();
    std::map<std::string, int64_t> directories = journal.draft_directories();
    // A restart may have taken the journal's last records.
    directories.insert({{"", 0}, {store_name, 0}});
    local.for_each([&](const std::string& path, const Metadata& meta) {
        if (S_ISDIR(meta.st_mode))
            directories.emplace(path, 0);
    });

    for (const auto& [name, modified] : directories) {
        const std::string path = join(settings.global, name) + '/';
        if (access(path.c_str(), R_OK) != 0)
            continue;
        const timespec found = metadata_of(path).value().st_mtim;
        bool removed = false;
        for (const DirEntry& entry : list(path))
            if (entry.name.starts_with(".mcstage-" + settings.run_id + ".") && entry.name.ends_with(".part"))
                removed = unlink((path + entry.name).c_str()) == 0 || removed;
        if (removed || modified != 0)
            set_modified(path, modified != 0 ? time_from(modified) : found);
        journal.end_drafts(name);
    }
}

std::vector<std::string> move_the_rest(const Workspace& local, Journal& journal, Progress& progress,
                                       uint64_t bandwidth)
{
    const Settings& settings = journal.settings();
    Tree tree(local, journal, progress);
    const Fd store = tree.staged > 0 && settings.global_packing().any() ? use_store(settings.global) : Fd();
    tree.may_be_packed = tree.may_be_packed || store.get() >= 0;
    if (bandwidth != 0)
        tree.bandwidth = bandwidth;
    if (metadata_of(tree.trash_path())) {
        const int64_t turn = tree.next_turn();
        tree.trash.emplace_back(turn, tree.trash_path());
        for (const DirEntry& entry : list(tree.trash_path()))
            tree.trash.emplace_back(turn, join(tree.trash_path(), entry.name));
    }
    hold_back_open_files(tree);
    std::vector<std::string> errors = Mover(tree).drain();
    // A process that outlives the job may still need its inputs.
    if (errors.empty()) {
        remove_inputs(local, journal);
        tree.prune("", true);
    }
    return errors;
}

} // namespace nagi::stage

// What the job sees: the global directory, with the files that are still local laid over it.
//
// Only regular files wait in the local directory, under the paths that they will have. Everything else
// that the job does goes straight to the global one. So after a crash the local directory is itself the
// list of what has yet to arrive.
#pragma once

#include "tools/mcstage/state/journal.h"
#include "tools/mcstage/state/workspace.h"
#include "tools/mcstage/support/progress.h"
#include "tools/mcstage/tree/node.h"

#include <atomic>
#include <condition_variable>

namespace nagi::stage {

struct GlobalEntry {
    std::string path;
    Metadata meta;
    Place place;
};

struct Failure {
    int error;
    std::string message;
    Clock::time_point when;
};

// `mutex` guards all of it, and must be held for every call. A call that waits lets go of it meanwhile.
class Tree {
public:
    // Takes in what the local directory holds. Whatever is an output there is due at once.
    Tree(const Workspace& local, Journal& journal, Progress& progress);

    // tree.cpp: names and nodes.
    static std::string path_of(const Name& name);
    static std::string path_of(const Node& node);
    template <class Thing> std::string local_path(const Thing& thing) const { return local / path_of(thing); }
    std::string global_path(const Name& name) const { return join(global_path(*name.parent), name.text); }
    std::string global_path(const Node& node) const;
    // Where it really is.
    std::string real_path(const Node& node) const;
    bool is_excluded(const Name& name) const;
    // Of a symbolic link. The local directory will be empty after the run. It needs no mutex.
    std::string lasting_target(const std::string& target) const;
    std::optional<GlobalEntry> global_entry(const Name& name) const;

    static Node* known(const Name& name);
    // Asks the global directory too. The caller must use the node, or drop_if_unused() it.
    Node* find(const Name& name);
    Node& add_local(const Name& name, const Metadata& meta);
    static void attach(Node& node, const Name& name);
    // Drops the node too, if nothing needs it.
    void detach(Name name);
    void drop_if_unused(Node& node);
    void set_identity(Node& node, const std::optional<Metadata>& global);
    // Calls `visit` for each known node below the directory.
    static void for_each_below(Node& directory, const std::function<void(Node&)>& visit);

    Metadata attributes(Node& node);
    // From now on the node's real times stand for those of `shown`.
    static void show_times(Node& node, const Metadata& shown, const Metadata& real);

    // directories.cpp: their times, and their local and global halves.
    // These two bracket mcstage's own work in a global directory, which must not show in its time.
    void begin_drafts(Node& directory);
    void end_drafts(Node& directory);
    // The job has changed the entries of a directory.
    void touch(Node& directory, bool local_only);
    // Readies a directory for a local file.
    void make_local(Node& directory);
    void make_global(Node& directory);
    bool was_renamed_elsewhere(Node& directory) const;
    static bool holds_local_files(const Node& directory);
    // Closes each Node::global_fd that no file needs any more.
    void close_idle_directories();
    // Removes the local directories here and below that only stood for global ones, and are now empty.
    void prune(const std::string& path, bool spare_kept = false);

    // due.cpp: which files are due to move, waiting for them, and deleting behind them.
    // After each change to a local node: decides whether it is an output, and whether it is due.
    void changed(Node& node);
    void set_place(Node& node, Place place);
    void update_turn(Node& node);
    void set_bytes(Node& node, uint64_t bytes);
    // Nanoseconds on the steady clock, but never the same twice.
    int64_t next_turn();

    // Waits for the mover. Throws EINTR if the process that asked is being killed.
    void wait();
    // Moves the staged ones among these now, open or not. Throws if one cannot be moved.
    void move_now(const std::vector<Node*>& nodes);
    // Afterwards the directory holds no staged file and no draft.
    void move_all_below(Node& directory);
    // Afterwards it is no staged or packed file.
    void make_plain(Node& node);

    // While files that were closed earlier are on their way, it is only hidden: they may be its successors.
    void remove_global(const GlobalEntry& entry);
    // Removes the version that a local file of this name was to replace.
    void remove_superseded(const Name& name);
    // Frees what was hidden before that turn. False if there was nothing.
    bool empty_trash(int64_t before = INT64_MAX);
    std::string trash_path() const
    {
        return join(settings.global, ".mcstage-" + settings.run_id + ".deleted");
    }

    const Workspace& local;
    Journal& journal;
    Progress& progress;
    const Settings& settings;
    bool may_be_packed;

    std::mutex mutex;
    std::condition_variable_any work; // for the mover
    std::condition_variable_any done; // by the mover
    Node root;
    std::map<int64_t, Node*> due; // in the order of closing, but the urgent first
    std::map<Node*, Failure> failures;
    std::list<std::pair<int64_t, std::string>> trash;
    std::vector<std::string> errors;                        // that concern no one file
    std::vector<std::pair<std::string, mode_t>> late_modes; // of global directories that must first be filled
    uint64_t used = 0;
    uint64_t staged = 0;
    unsigned waiting = 0;
    unsigned staging_stops = 0; // while above 0, new files are written in place
    bool may_hold = true;
    bool warned_of_overflow = false;
    const timespec start = time_now();
    const bool local_has_acl = attribute(local.root(), default_acl).has_value();
    std::atomic<uint64_t> bandwidth;
    // Whether the process for which this thread works is being killed.
    std::function<bool()> caller_is_dying = [] { return false; };

private:
    static constexpr size_t most_held_open = 500; // each is a descriptor

    Node& add(mode_t type);
    void make_local_path(Node& directory);
    void load(Node& directory, std::map<ino_t, Node*>& linked);

    std::list<Node> nodes_;
    std::set<Node*> held_open_;
    // By inode, for files that Linux has forgotten. A clash only costs a warning.
    std::vector<bool> written_here_ = std::vector<bool>(1 << 23);
    std::map<std::pair<dev_t, ino_t>, Node*> identified_;
    dev_t device_;
    uint64_t last_number_ = uint64_t{1} << 52;
    int64_t last_turn_ = 0;
};

} // namespace nagi::stage

// What the job sees: the global directory, with the files that are still local laid over it.
//
// Only regular files wait in the local directory, under the paths that they will have. Everything else
// that the job does goes straight to the global one. So after a crash the local directory is itself the
// list of what has yet to arrive.
#pragma once

#include "tools/mcstage/copy.h"
#include "tools/mcstage/journal.h"
#include "tools/mcstage/progress.h"
#include "tools/mcstage/workspace.h"

#include <atomic>
#include <condition_variable>
#include <list>

namespace nagi::stage {

enum class Place : uint8_t {
    Global,
    Packed,   // global, with a suffix
    Staged,   // local, and to be moved
    Resident, // local, and to stay: excluded, deleted, or an unchanged input
};

struct Node;

struct Name {
    Node* parent;
    std::string text;

    bool operator==(const Name&) const = default;
};

// One owner's locks on a file are those of a descriptor of its own.
struct Locker {
    Fd file;
    const void* handle; // through which it first locked
    bool exclusive;     // on a global file, which stops the staging
};

// All who have a file open share these descriptors, so that the file can move under them.
struct Opened {
    std::shared_ptr<Fd> reader, writer, appender;
    std::shared_ptr<Source> copy; // read in place of `reader`: a packed file, or a fetched input
    unsigned readers = 0;
    unsigned writers = 0;
    unsigned writes_under_way = 0;
    std::map<std::pair<uint64_t, bool>, Locker> lockers; // by owner, and whether for flock()

    const Fd& any() const { return writer ? *writer : *reader; }
};

struct Node {
    std::vector<Name> names; // the last is the one that was seen last
    std::map<std::string, Node*> children;
    std::unique_ptr<Opened> opened;
    Fd remains; // of a file that a rename has replaced, for whoever had just looked its name up
    std::list<Node>::iterator self;
    std::pair<dev_t, ino_t> identity; // of a global file other than a directory
    uint64_t number = 0;              // the inode number that the job sees, which outlasts the move
    uint64_t uses = 0;                // by Linux and by the mover

    uint64_t bytes = 0;   // of local space
    uint64_t version = 0; // a copy is good if this did not change meanwhile
    int64_t turn = 0;     // its key in Tree::due, or 0

    // Moving a file changes its status time, and its directory's times. The job is shown these instead,
    // while a directory has drafts and then until someone else changes the real status time.
    timespec shown_modified = {}, shown_changed = {};
    int64_t real_changed = 0;
    int64_t touched = 0; // when touch() last set a directory's time
    unsigned drafts = 0;

    mode_t type = 0;
    Place place = Place::Global;
    bool urgent = false; // to be moved even though it is open
    bool copying = false;
    bool being_named = false; // its copy is getting its name, which the job must not take away meanwhile
    bool written_here = false;
    bool exclusive = false; // created with O_EXCL

    // Another node may rename or remove a directory while files wait here to go into it.
    Fd anchor;              // the global directory, for as long as they do
    bool strayed = false;   // it has been renamed, so the anchor is the way to it
    bool stands_in = false; // its name has gone, and it is Resident only until they have arrived

    bool is_local() const { return place == Place::Staged || place == Place::Resident; }
    bool is_directory() const { return S_ISDIR(type); }
    // A descriptor, if it is open or has lost its name.
    const Fd* file() const
    {
        return opened ? &opened->any() : names.empty() && remains.get() >= 0 ? &remains : nullptr;
    }
};

struct GlobalEntry {
    std::string path;
    Facts facts;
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
    // Asks the global directory too. The caller must use the node, or collect() it.
    Node* find(const Name& name);
    Node& add_local(const Name& name, const Facts& facts);
    static void attach(Node& node, const Name& name);
    // Drops the node too, if nothing needs it.
    void detach(Name name);
    void collect(Node& node);
    void identify(Node& node, const std::optional<Facts>& global);
    // Calls `visit` for each known node below the directory.
    static void for_each_below(Node& directory, const std::function<void(Node&)>& visit);

    Facts attributes(Node& node);
    // From now on the node's real times stand for those of `shown`.
    static void disguise(Node& node, const Facts& shown, const Facts& real);
    // Brackets mcstage's own work in a global directory, which must not show in its time.
    void disturb(Node& directory);
    void calm(Node& directory);
    // The job has changed the entries of a directory.
    void touch(Node& directory, bool local_only);
    // Readies a directory for a local file.
    void make_local(Node& directory);
    void make_global(Node& directory);
    bool has_strayed(Node& directory) const;
    static bool holds_local_files(const Node& directory);
    // Those that no file needs any more.
    void drop_anchors();
    // Removes the local directories here and below that only stood for global ones, and are now empty.
    void prune(const std::string& path, bool spare_kept = false);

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
    void settle(const std::vector<Node*>& nodes);
    // Afterwards the directory holds no staged file and no draft.
    void settle_below(Node& directory);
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
    static constexpr size_t most_anchors = 500; // each is a descriptor

    Node& add(mode_t type);
    void mirror(Node& directory);
    void load(Node& directory, std::map<ino_t, Node*>& linked);

    std::list<Node> nodes_;
    std::set<Node*> anchors_;
    // By inode, for files that Linux has forgotten. A clash only costs a warning.
    std::vector<bool> written_here_ = std::vector<bool>(1 << 23);
    std::map<std::pair<dev_t, ino_t>, Node*> identified_;
    dev_t device_;
    uint64_t last_number_ = uint64_t{1} << 52;
    int64_t last_turn_ = 0;
};

} // namespace nagi::stage

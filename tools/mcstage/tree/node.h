// A file or directory that the job has looked up, or that is local.
#pragma once

#include "tools/mcstage/copy/draft.h"

#include <list>

namespace nagi::stage {

enum class Place : uint8_t {
    Global,
    Packed,    // global, with a suffix
    Staged,    // local, and to be moved
    LocalOnly, // local, and to stay: excluded, deleted, or an unchanged input
};

struct Node;

struct Name {
    Node* parent;
    std::string text;

    bool operator==(const Name&) const = default;
};

// One owner's locks on a file are those of a descriptor of its own.
struct LockOwner {
    Fd file;
    const void* handle; // through which it first locked
    bool exclusive;     // on a global file, which stops the staging
};

// All who have a file open share these descriptors, so that the file can move under them.
struct OpenFile {
    std::shared_ptr<Fd> reader, writer, appender;
    std::shared_ptr<Source> copy; // read in place of `reader`: a packed file, or a fetched input
    unsigned readers = 0;
    unsigned writers = 0;
    unsigned writes_under_way = 0;
    std::map<std::pair<uint64_t, bool>, LockOwner> lockers; // by owner, and whether for flock()

    const Fd& any() const { return writer ? *writer : *reader; }
};

struct Node {
    std::vector<Name> names; // the last is the one that was seen last
    std::map<std::string, Node*> children;
    std::unique_ptr<OpenFile> opened;
    Fd replaced; // of a file that a rename has replaced, for whoever had just looked its name up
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
    Fd global_fd;                   // the global directory, for as long as they do
    bool renamed_elsewhere = false; // it has been renamed, so only the descriptor leads to it
    bool is_placeholder = false;    // its name has gone, and it is LocalOnly until they have arrived

    bool is_local() const { return place == Place::Staged || place == Place::LocalOnly; }
    bool is_directory() const { return S_ISDIR(type); }
    // A descriptor, if it is open or has lost its name.
    const Fd* file() const
    {
        return opened ? &opened->any() : names.empty() && replaced.get() >= 0 ? &replaced : nullptr;
    }
};

} // namespace nagi::stage

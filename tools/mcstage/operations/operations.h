// What a job can do to the tree. The tree's mutex must be held, and a failure is thrown with its errno.
// Linux has already looked up each name, checked the kinds of file, and locked the directories.
#pragma once

#include "tools/mcstage/tree/tree.h"

#include <array>

namespace nagi::stage {

struct Handle {
    Node& node;
    bool reads;
    bool writes;
    bool past_cache = false; // Linux passes its writes on without caching them
};

// The mode that was asked for, and the caller's umask.
struct NewMode {
    mode_t mode;
    mode_t mask;
};

// names.cpp
Node* look_up(Tree& tree, const Name& name);
std::vector<DirEntry> list_directory(Tree& tree, Node& directory);
// A directory, a pipe or a socket; or, with a target, a symbolic link.
Node& make_node(Tree& tree, const Name& name, NewMode mode, const std::string& target = "");
std::string link_target(const Tree& tree, const Node& link);
void remove_file(Tree& tree, const Name& name);
void remove_directory(Tree& tree, const Name& name);
void link_node(Tree& tree, Node& node, const Name& name);
void rename_node(Tree& tree, const Name& from, const Name& to, unsigned flags);
// Refuses mcstage's own names, and readies the directory. True if the name is excluded.
bool prepare_new_name(Tree& tree, const Name& name);
// Warns if someone else wrote the file during the run.
void note_overwriting(Tree& tree, Node& node);

// open.cpp
std::unique_ptr<Handle> create_file(Tree& tree, const Name& name, NewMode mode, int flags);
std::unique_ptr<Handle> open_node(Tree& tree, Node& node, int flags);
void release(Tree& tree, std::unique_ptr<Handle> handle);

// contents.cpp
// These four let go of the mutex while they work.
size_t read_file(Tree& tree, const Handle& handle, std::span<char> buffer, uint64_t offset);
size_t write_file(Tree& tree, const Handle& handle, std::string_view bytes, uint64_t offset, bool append);
void allocate(Tree& tree, const Handle& handle, int mode, off_t offset, off_t size);
void sync_node(Tree& tree, Node& node);
// For each close(), where release() is for the last.
void flush(Tree& tree, const Handle& handle, uint64_t owner);

// attributes.cpp
struct Change {
    std::optional<mode_t> mode;
    uid_t owner = -1;
    gid_t group = -1;
    std::optional<off_t> size;
    std::array<timespec, 2> times{{{0, UTIME_OMIT}, {0, UTIME_OMIT}}};
};
void change_node(Tree& tree, Node& node, const Change& change);
// A path for calls that follow links. No link may be given.
std::string path_for_calls(Tree& tree, const Node& node);
// With no value, it is removed.
void set_attribute(Tree& tree, Node& node, const std::string& name, std::optional<std::string_view> value,
                   int flags);

// locks.cpp. They are taken on the real file, so other nodes see them.
// False if another has the lock. `whole` is for flock(), of which only the type counts.
bool set_lock(Tree& tree, const Handle& handle, uint64_t owner, struct flock lock, bool whole);
struct flock test_lock(const Handle& handle, uint64_t owner, struct flock lock);
void drop_locks(Tree& tree, Node& node,
                const std::function<bool(uint64_t owner, bool whole, const LockOwner&)>& chosen);

} // namespace nagi::stage

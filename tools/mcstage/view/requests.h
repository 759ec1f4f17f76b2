// What the handlers of FUSE's requests share. Each turns a request into an operation on the tree.
#pragma once

#include "tools/mcstage/operations/operations.h"

#define FUSE_USE_VERSION 312
#include <fuse_lowlevel.h>

namespace nagi::stage::requests {

using Request = fuse_req_t;
using Inode = fuse_ino_t;
using Info = fuse_file_info;

// A process serves one tree. View::serve() sets these before the first request.
inline Tree* tree;
inline fuse_session* session;
// The process whose request this thread is answering.
inline thread_local pid_t caller;

void add_name_handlers(fuse_lowlevel_ops& on);
void add_content_handlers(fuse_lowlevel_ops& on);
void add_attribute_handlers(fuse_lowlevel_ops& on);

inline Node& node_of(Inode inode)
{
    return inode == FUSE_ROOT_ID ? tree->root : *reinterpret_cast<Node*>(inode);
}
inline Name name_of(Inode parent, const char* text) { return {&node_of(parent), text}; }

// Runs the work under the tree's mutex, and the reply without: the caller wakes, and will want the mutex.
template <class Work, class Reply> void answer(Request request, Work work, Reply reply)
{
    try {
        caller = fuse_req_ctx(request)->pid;
        std::unique_lock lock(tree->mutex);
        auto result = work();
        lock.unlock();
        reply(result);
    } catch (const std::system_error& error) {
        fuse_reply_err(request, errno_of(error));
    } catch (const std::exception& error) {
        tree->progress.say(error.what());
        fuse_reply_err(request, EIO);
    }
}

template <class Work> void answer(Request request, Work work)
{
    answer(
        request, [&] { return work(), 0; }, [&](int) { fuse_reply_err(request, 0); });
}

// Other nodes may change a global file at any time, so Linux must ask each time.
inline double seconds_valid(const Node& node)
{
    return node.is_local() || node.is_directory() || (node.opened && node.opened->copy) ? 1 : 0;
}

inline void forget_attributes(Inode inode) { fuse_lowlevel_notify_inval_inode(session, inode, -1, 0); }

// Each is a use of the node, until Linux forgets it.
inline fuse_entry_param entry_for(Node* node)
{
    fuse_entry_param entry = {};
    if (node) {
        const AtExit last([&] { tree->drop_if_unused(*node); });
        entry.attr = tree->attributes(*node);
        entry.ino = reinterpret_cast<Inode>(node);
        entry.attr_timeout = entry.entry_timeout = seconds_valid(*node);
        ++node->uses;
    }
    return entry;
}

template <class Work> void answer_bytes(Request request, size_t room, Work work)
{
    answer(request, work, [&](const std::string& bytes) {
        if (room == 0)
            fuse_reply_xattr(request, bytes.size());
        else if (bytes.size() > room)
            fuse_reply_err(request, ERANGE);
        else
            fuse_reply_buf(request, bytes.data(), bytes.size());
    });
}

} // namespace nagi::stage::requests

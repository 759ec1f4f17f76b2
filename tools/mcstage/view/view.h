// Shows the tree to the job through FUSE, at the paths of both its directories.
//
// The global path must show it too. Otherwise `mv out ~/run` would take one file for two, and destroy it.
#pragma once

#include "tools/mcstage/tree/tree.h"

struct fuse_session;

namespace nagi::stage {

class View {
public:
    // Mounts it at local.view(). Whoever touches it waits until serve().
    explicit View(const Workspace& local);
    View(const View&) = delete;
    ~View();

    // In a child process: moves to a mount namespace of its own, where the view covers both directories.
    void enter(const std::string& global) const;
    // From other threads, for as long as the process lives.
    void serve(Tree& tree) const;

private:
    const Workspace& local_;
    fuse_session* session_ = nullptr;
};

// Tries it all out. The process must have one thread.
std::optional<std::string> why_no_view(const Workspace& local, const std::string& global);

} // namespace nagi::stage

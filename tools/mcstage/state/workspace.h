// The local directory, and mcstage's own files in it.
#pragma once

#include "tools/mcstage/support/files.h"

namespace nagi::stage {

// While it lives, no other mcstage works in the directory.
class Workspace {
public:
    static constexpr const char* state_name = ".mcstage";

    explicit Workspace(const fs::path& local);

    const std::string& root() const { return root_; }
    std::string operator/(const std::string& path) const { return join(root_, path); }

    std::string state() const { return join(root_, state_name); }
    std::string journal() const { return join(state(), "journal"); }
    // Locked by the job's keeper, which writes the command's status in it.
    std::string job() const { return join(state(), "job"); }
    // Where the view is mounted until the job has it.
    std::string view() const { return join(state(), "view"); }
    // Where the copy of this version of a global file is, if it was fetched.
    std::string fetched(const Metadata& meta) const;

    // Visits all but the state, each directory before what it holds.
    void for_each(const std::function<void(const std::string& path, const Metadata&)>& visit) const;
    // Lazily, so that whoever uses the view keeps it. Does nothing if there is none.
    void unmount_view() const;
    void remove_state() const;

private:
    std::string root_;
    Fd lock_;
};

} // namespace nagi::stage

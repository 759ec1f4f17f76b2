// The calls that take or give a path. Linux answers first, and its answer is examined afterwards: so no
// spelling of a path escapes, and an ordinary one costs little.
#pragma once

#include <optional>

#include "mcexec/proxy/shadow/shadow.h"
#include "mcexec/proxy/view/topology.h"

namespace nagi::view {

// Where a call has its path.
struct PathArgument {
    unsigned index;     // If it is 1, a directory's descriptor comes before it.
    bool follow = true; // A link in the last component.
};

// Each method returns the call's result, or nothing if the call is to be forwarded as it is.
class Redirector {
public:
    Redirector(Shadow& shadow, const nagi_request& call, Topology topology)
        : shadow_(shadow), call_(call), topology_(topology)
    {
    }

    std::optional<long> open(unsigned path_index, uint64_t flags);
    std::optional<long> open_with_how();
    long look_up(PathArgument path);
    long read_link(unsigned path_index);
    long change_directory();
    std::optional<long> get_directory();
    std::optional<long> describe_file_system();

private:
    int directory_of(PathArgument path) const;
    bool find_hidden(PathArgument path, Path& logical) const;
    bool make_logical(Path& name) const;
    bool may_be_replaced(PathArgument path) const;
    std::optional<long> repeat(PathArgument path);
    long open_hidden(PathArgument path, int flags);
    long examine(Descriptor opened, PathArgument path, int flags);
    long substitute(Descriptor opened, const Path& logical, int flags);

    Shadow& shadow_;
    const nagi_request& call_;
    Topology topology_;
};

} // namespace nagi::view

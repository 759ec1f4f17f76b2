// One file on its way to the global directory, and its last two steps. Both need the tree's mutex.
#pragma once

#include "tools/mcstage/tree/tree.h"

namespace nagi::stage {

struct Transfer {
    Node* node;
    uint64_t version;
    std::vector<Name> names; // that are to arrive
    std::string from, path;  // the first of them, in the local and in the global directory
    std::unique_ptr<Source> source;
    std::unique_ptr<Draft> draft;
    Packing packing;
    int directory_fd = -1; // of the global directory, if that is held open
    bool live = true;
    bool named = false;
};

// Gives the checked draft its names. A version that someone else has written is kept beside it.
void publish(Tree& tree, Transfer& item);
// Once those names are on storage: switches whoever has the file open to the copy, and deletes the local one.
void drop_local(Tree& tree, Transfer& item);

} // namespace nagi::stage

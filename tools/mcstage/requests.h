// Turns FUSE's requests into operations on a tree.
#pragma once

#include "tools/mcstage/tree.h"

#define FUSE_USE_VERSION 312
#include <fuse_lowlevel.h>

namespace nagi::stage {

fuse_lowlevel_ops request_handlers();
// Before the first request. A process serves one tree.
void handle_requests_with(Tree& tree, fuse_session* session);

} // namespace nagi::stage

// Takes pages out of the direct map. See arch::hide_page() for when that holds.
#pragma once

#include "kernel/frames/frames.h"

namespace nagi::frames {

// A small frame stays hidden until it is given back.
Result<void> hide(Frame& frame);
Result<void> hide_for_good(PhysAddr page);

// Returns the tables that it no longer needs. They are free once each core has flushed all its pages.
FrameList mend_direct_map();

} // namespace nagi::frames

// The owners of frames that are shared since a fork. One owner may split a large frame while others still
// map it whole, so an entry that is marked as shared can be larger than its frames. No other can.
#pragma once

#include "kernel/frames/frames.h"

namespace nagi::shares {

// In each, `first` and `size` are what the caller's entry maps.
void add(Frame& first, PageSize size);

// Puts on the list what has no owner left. Returns the bytes that others keep.
size_t drop(Frame& first, PageSize size, FrameList& orphans);

// Whether the caller is the only owner. The frame is then of its entry's size again.
bool take_over(Frame& first, PageSize size);

// Makes small frames of a large one, unless another owner has.
void split(Frame& first);

} // namespace nagi::shares

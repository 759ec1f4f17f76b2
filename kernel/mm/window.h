// The LWK's side of the window, through which Linux sees LWK memory.
#pragma once

#include "kernel/mm/address_space.h"

namespace nagi::window {

// Makes a page present and the process's own, so that the driver may map it.
Result<void> back_page(AddressSpace& space, UserAddr address, uint64_t how, nagi_user_fault& if_watched);

// For NAGI_SEE_PAGES.
void see(AddressSpace& space, UserAddr start, bool only_one_leaf, std::span<uint64_t> list);

// Copies within one page, as a debugger may.
Result<void> force(AddressSpace& space, UserAddr address, std::span<std::byte> bytes, Access access);

// Has Linux let go of the pages that it has seen, unless they are pinned. They can then be shared or moved.
Result<void> let_go(MemoryTask& self, AddressSpace& space, Range range);
size_t seen_bytes(AddressSpace& space, Range range);
void unsee(AddressSpace& space, UserAddr end, nagi_seen_frames& seen);

// Takes pages out of the window, and frees the frames that Linux has let go of. The driver keeps the rest.
Result<void> withdraw_seen(MemoryTask& self, Removed& removed);
inline Result<void> withdraw(MemoryTask& self, Removed& removed)
{
    return removed.shown.empty() && removed.seen.empty() ? Result<void>() : withdraw_seen(self, removed);
}

// Puts the window over whatever the proxy has there.
Result<void> show(MemoryTask& self, Range range, Rights rights);

// Covers the holes that a call in the proxy has left. Returns whether there were any.
Result<bool> mend(MemoryTask& self, Range range);

// As a proxy ends, Linux searches the whole of each page table that the window reaches into. So a window
// starts sparse: it covers only LWK memory and the room below the first stack, and each new region takes a
// trip. Only a space in which one thread runs can have such a window, since nothing orders these changes.
inline bool is_sparse(const AddressSpace& space) { return space.pages.unlocked().window_is_sparse; }
Result<void> make_whole(MemoryTask& self);
Result<void> make_room_for_stack(MemoryTask& self, Range stack);

// A system call may be the first to go beyond that room. The driver calls for attention when the limit rises.
inline void follow_stack_limit(MemoryTask& self)
{
    if (is_sparse(self.space()) && self.limits().stack > self.space().pages.unlocked().stack_room.size())
        [[unlikely]]
        std::ignore = make_whole(self);
}

// For new LWK memory under a sparse window. Returns whether it must still be shown.
Result<bool> admit(MemoryTask& self, Range range, const Attributes& attributes);

// For the window of a forked child, which the driver lays out before anyone can reach through it.
nagi_window_plan plan_for_child(AddressSpace& child);
void list_read_only(AddressSpace& space, UserAddr from, nagi_regions& list);

inline uint64_t name_of(const Frame& frame)
{
    return raw(frame.address()) | (frame.size == PageSize::Large ? NAGI_FRAME_LARGE : 0);
}
void fill_batch(nagi_frames& batch, FrameList& from);
void free_batch(nagi_frames& batch);

} // namespace nagi::window

// Changes that keep the LWK's regions and the proxy's mappings alike. Hold the space's layout lock.
#pragma once

#include "kernel/mm/populate.h"

namespace nagi::layout {

struct Wish {
    size_t size;
    UserAddr hint{};
    size_t alignment = page_size; // At least. Large mappings are aligned for large pages anyway.
    size_t phase = 0;             // Of the start, within a large page.
    bool low = false;             // Below 2 GiB.
};
Result<UserAddr> find_room(AddressSpace& space, const Wish& wish);

// Whether a region may replace what is in the range: NoMemory, or Again if too much would be locked.
Result<void> check_limits(MemoryTask& self, Range range, const Attributes& attributes);

// Replaces what is there. Mirrored memory must be in the proxy already.
Result<void> map(MemoryTask& self, Range range, const Attributes& attributes);
Result<void> unmap(MemoryTask& self, Range range);
Result<void> protect(MemoryTask& self, const Piece& piece, Rights rights);
Result<void> discard(MemoryTask& self, Range range);

// For what neither the pages nor the proxy's mappings show.
Result<void> change(AddressSpace& space, const Piece& piece, const Attributes& changed);
Result<void> change_flags(AddressSpace& space, const Piece& piece, uint32_t to_clear, uint32_t to_set);
Result<void> change_policy(AddressSpace& space, const Piece& piece, const Policy& policy);

// NotPermitted if any of the range is sealed.
Result<void> check_unsealed(AddressSpace& space, Range range);

// Linux maps some things above the window of its own accord, such as the vDSO and the rings of AIO. They get
// regions when a call first names them. Do not hold the layout lock.
Result<void> adopt_above_window(MemoryTask& self, Range range);
inline Result<void> adopt(MemoryTask& self, Range range)
{
    return range.end > self.space().pages.unlocked().bounds.end ? adopt_above_window(self, range)
                                                                : Result<void>();
}

// Makes the proxy map something over the range. A failure may leave the range unmapped, as on Linux.
Result<long> map_in_proxy(MemoryTask& self, Range range, nagi_operation operation, unsigned number,
                          const Arguments& arguments);

// Acts on each piece, with no spin lock held. A hole gives NoMemory: at once, or after the other pieces.
enum class AtHole : uint8_t { Stop, GoOn };
template <class Act> Result<void> for_each_piece(AddressSpace& space, Range range, AtHole at_hole, Act act)
{
    Result<void> outcome;
    while (!range.empty()) {
        const auto piece = space.pages.share()->regions.first_piece(range);
        if (!piece || piece->range.start != range.start) {
            outcome = Errno::NoMemory;
            if (!piece || at_hole == AtHole::Stop)
                break;
        }
        TRY(act(*piece));
        range.start = piece->range.end;
    }
    return outcome;
}

// The same where holes are no error.
template <class Act> Result<void> for_each_mapped_piece(AddressSpace& space, Range range, Act act)
{
    while (const auto piece = (space.pages.share()->regions.first_piece(range))) {
        TRY(act(*piece));
        range.start = piece->range.end;
    }
    return {};
}

// The pages of a system call's address, whose tag is ignored, and length. An end that wraps gives
// `if_wrapped`.
Result<Range> page_range(UserAddr start, size_t length, Errno if_wrapped);

} // namespace nagi::layout

#include "kernel/mm/backing/kinds.h"
#include "kernel/mm/far/pager.h"

namespace nagi {

Result<void> FarBacking::fault(MemoryTask& self, UserAddr address, Access access) const
{
    const bool was_far = self.space().pages.share()->table.find(address).slot->load().is_far();
    TRY(AnonymousBacking::fault(self, address, access));
    if (was_far)
        pager::read_around(self, address);
    return {};
}

Result<void> FarBacking::advise(MemoryTask& self, const Piece& piece, int advice) const
{
    TRY(AnonymousBacking::advise(self, piece, advice));
    if (advice == MADV_COLD)
        self.space().pages.lock()->evict_next(piece.range);
    if (advice == MADV_PAGEOUT)
        return pager::push_out(self, piece.range);
    return advice == MADV_WILLNEED ? pager::bring_near(self, piece.range) : Result<void>();
}

Result<bool> FarBacking::advise_for_peer(MemoryTask& self, AddressSpace& peer, const Piece& piece,
                                         int advice) const
{
    if (advice_refuses_locked_memory(advice))
        peer.pages.lock()->evict_next(piece.range);
    return AnonymousBacking::advise_for_peer(self, peer, piece, advice);
}

} // namespace nagi

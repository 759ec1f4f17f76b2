// Calls that only put a mark on regions: a seal or a name. Linux says whether it has them.
#include <asm/unistd.h>

#include "kernel/mm/layout.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

Result<RegionNames::Text> read_name(UserPtr<const char> from)
{
    RegionNames::Text text{};
    for (size_t index = 0; from && index < text.size(); index++) {
        if ((text[index] = TRY((from + index).read())) == '\0')
            return text;
    }
    return from ? Result<RegionNames::Text>(Errno::Invalid) : text;
}

} // namespace

Result<long> sys_mseal(Thread& self, UserAddr address, size_t length, uint64_t flags)
{
    TRY(self.perform(__NR_mseal, {0, 0, flags}));
    const Range range = TRY(layout::page_range(address, length, Errno::Invalid));
    TRY(layout::adopt(self, range));
    AddressSpace& space = self.space();
    const auto held = TRY(space.layout.lock(self));
    if (!space.pages.share()->regions.covers(range))
        return Errno::NoMemory;
    TRY(layout::for_each_mapped_piece(space, range, [&](const Piece& piece) {
        return layout::change_flags(space, piece, 0, NAGI_REGION_SEALED);
    }));
    return 0;
}

Result<long> name_regions(Thread& self)
{
    const auto [option, kind, start, length, name, unused] = self.registers().arguments();
    TRY(self.perform(__NR_prctl, {option, kind, 0, 0, name}));
    const RegionNames::Text text = TRY(read_name(UserPtr<const char>(UserAddr{name})));
    const Range range = TRY(layout::page_range(UserAddr{start}, length, Errno::Invalid));
    const auto held = TRY(self.space().layout.lock(self));
    TRY(layout::for_each_piece(self.space(), range, layout::AtHole::GoOn,
                               [&, name = name](const Piece& piece) {
                                   return piece.backing->name(self, piece, text, UserAddr{name});
                               }));
    return 0;
}

} // namespace nagi

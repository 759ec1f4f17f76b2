// The ioctls of /dev/xpmem that change the layout. An attachment is mirrored memory, which the driver fills
// with its owner's pages.
#include <asm/unistd.h>

#include "ihk/abi/attach.h"
#include "kernel/mm/layout.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

// The lower half of its id tells it from the process's other permits, and is not zero.
uint32_t number_of(xpmem_apid_t permit) { return static_cast<uint32_t>(permit); }

// At the same place in a large page as the owner has it, so that both can use one.
Result<Range> place_attachment(AddressSpace& space, const xpmem_cmd_attach& wish, size_t phase)
{
    const size_t size = align_up(wish.size);
    const layout::Wish anywhere{.size = size, .phase = phase};
    const Range range =
        Range::at(wish.vaddr != 0 ? UserAddr{wish.vaddr} : TRY(layout::find_room(space, anywhere)), size);
    if (range.empty() || !space.pages.unlocked().bounds.contains(range))
        return Errno::NoMemory;
    return range;
}

Result<long> attach(Thread& self, uint64_t device, UserAddr argument)
{
    AddressSpace& space = self.space();
    const UserPtr<uint64_t> address(argument + offsetof(xpmem_cmd_attach, vaddr));
    const xpmem_cmd_attach wish = TRY(UserPtr<const xpmem_cmd_attach>(argument).read());
    const size_t plan = TRY(self.perform(__NR_ioctl, {device, NAGI_XPMEM_PLAN, raw(argument)}));

    const auto held = TRY(space.layout.lock(self));
    const Range range = TRY(place_attachment(space, wish, align_down(plan)));
    Attributes attributes = space.attributes(plan & NAGI_ATTACHMENT_WRITABLE ? read_write : Rights{PROT_READ},
                                             NAGI_REGION_MIRROR | NAGI_REGION_SHARED | NAGI_REGION_DONT_FORK);
    attributes.attached_at = range.start;
    attributes.permit = number_of(wish.apid);
    TRY(layout::check_limits(self, range, attributes));
    TRY(address.write(raw(range.start)));
    const auto attached = layout::map_in_proxy(self, range, NAGI_PERFORM, OwnCall(__NR_ioctl),
                                               {device, NAGI_XPMEM_ATTACH_AS_PLANNED, raw(argument)});
    const auto outcome = attached ? layout::map(self, range, attributes) : attached.error();
    if (outcome)
        return 0;
    TRY(address.write(wish.vaddr));
    return outcome.error();
}

// Linux never splits an attachment, but mlock may have split its region.
Result<void> unmap_attachment(Thread& self, UserAddr start)
{
    Range whole{start, start};
    while (const auto piece =
               self.space().pages.share()->regions.first_piece({whole.end, arch::user_limit})) {
        if (piece->permit == 0 || piece->attached_at != start)
            break;
        whole.end = piece->range.end;
    }
    return layout::unmap(self, whole);
}

Result<long> detach(Thread& self, UserAddr argument)
{
    const UserAddr address{TRY(UserPtr<const xpmem_cmd_detach>(argument).read()).vaddr};
    if (address >= self.space().pages.unlocked().bounds.end)
        return forward(self);
    const auto held = TRY(self.space().layout.lock(self));
    const auto piece = self.space().pages.share()->regions.first_piece(Range::at(address, 1));
    if (piece)
        TRY(piece->permit != 0 ? unmap_attachment(self, piece->attached_at) : Errno::Invalid);
    return 0;
}

// Linux unmaps the permit's attachments, but for those that are sealed.
Result<long> release(Thread& self, UserAddr argument)
{
    const uint32_t permit = number_of(TRY(UserPtr<const xpmem_cmd_release>(argument).read()).apid);
    const auto held = TRY(self.space().layout.lock(self));
    TRY(forward(self));
    TRY(layout::for_each_mapped_piece(self.space(), all_addresses, [&](const Piece& piece) {
        const bool has_gone = piece.permit != 0 && piece.permit == permit && !piece.has(NAGI_REGION_SEALED);
        return has_gone ? unmap_attachment(self, piece.attached_at) : Result<void>();
    }));
    return 0;
}

[[gnu::noinline]] Result<long> change_attachments(Thread& self, uint64_t device, uint32_t command,
                                                  UserAddr argument)
{
    auto mark = self.perform(__NR_ioctl, {device, NAGI_XPMEM_IDENTIFY});
    if (!mark || mark.take() != NAGI_XPMEM_MARK)
        return forward(self);
    return command == XPMEM_CMD_ATTACH   ? attach(self, device, argument)
           : command == XPMEM_CMD_DETACH ? detach(self, argument)
                                         : release(self, argument);
}

} // namespace

Result<long> sys_ioctl(Thread& self, uint64_t file, uint32_t command, UserAddr argument)
{
    if (command == XPMEM_CMD_ATTACH || command == XPMEM_CMD_DETACH || command == XPMEM_CMD_RELEASE)
        return change_attachments(self, file, command, argument);
    return forward(self);
}

} // namespace nagi

// Linux owns this memory, so nearly every question goes on to the proxy's own mapping.
#include <asm/unistd.h>
#include <linux/prctl.h>

#include "kernel/mm/backing/kinds.h"
#include "kernel/mm/layout.h"
#include "kernel/mm/window.h"

namespace nagi {
namespace {

Result<void> remap_in_proxy(MemoryTask& self, const Piece& old, Range target, uint64_t flags)
{
    const auto remapped = self.perform(
        __NR_mremap, {raw(old.range.start), old.range.size(), target.size(), flags, raw(target.start)});
    TRY(window::mend(self, remapped ? old.range : target));
    return remapped.error();
}

// Not near a cgroup's limit, nor where the first touch must decide a page's node.
bool may_allocate_ahead(const AddressSpace& space)
{
    return space.record().plenty > 0 && !(space.job().flags & NAGI_JOB_PLACES_PAGES);
}

// The proxy's mapping goes before its region does. An access that comes between belongs to what follows.
bool was_replaced(const Pages& pages, UserAddr address, uint64_t replacements_before)
{
    return pages.replacements != replacements_before || replacements_before % 2 != 0 ||
           pages.regions.with_frames_at(address);
}

} // namespace

Result<void> MirroredBacking::fault(MemoryTask& self, UserAddr address, Access access) const
{
    auto& pages = self.space().pages;
    uint64_t replacements = 0;
    uint64_t how = (access == Access::Write ? NAGI_RESOLVE_FOR_WRITE : 0) |
                   (may_allocate_ahead(self.space()) ? NAGI_RESOLVE_AHEAD : 0);
    {
        const auto shared = pages.share();
        if (shared->regions.with_frames_at(address)) // It has been replaced already.
            return {};
        replacements = shared->replacements;
        if (is_on_card()) [[unlikely]] {
            if (access == Access::Write && shared->table.find(address).slot->load().takes_writes_across())
                return Errno::Across;
            if (shared->regions.tree().containing(address)) // Otherwise it is the proxy's own memory.
                how |= NAGI_RESOLVE_NEAR;
        }
    }
    const frames::Owned list =
        TRY(frames::take(PageSize::Small, {MemoryCore::current().frame_cache.node, frames::nodes()}));
    auto borrowed = self.borrow_pages(address, how, list->address());
    if (borrowed.error() == Errno::Fault && was_replaced(*pages.share(), address, replacements))
        return {};
    const nagi_mirror_pages& lent = *TRY(borrowed);
    if (access == Access::Execute && !lent.executable)
        return Errno::Denied;
    return pages.lock()->install(lent, list->data<uint64_t>());
}

// Linux reads ahead by itself.
void MirroredBacking::back_ahead(MemoryTask&, Range, const Attributes&) const {}

// Until it is written, a private page of a file is the file's, and others may wait on it. A card has a
// copy from the start.
Result<bool> MirroredBacking::shares_futex(const Piece& piece) const
{
    if (piece.has(NAGI_REGION_SHARED) || (!piece.rights.writable() && !is_on_card()))
        return true;
    TRY(UserPtr<const uint32_t>(piece.range.start).read());
    return false;
}

Result<void> MirroredBacking::report_residence(MemoryTask& self, const Piece& piece,
                                               UserPtr<uint8_t> answers) const
{
    return self.perform(__NR_mincore, {raw(piece.range.start), piece.range.size(), raw(answers.address())})
        .error();
}

// Linux decides that by its own rules.
Result<void> MirroredBacking::show_in_core_file(MemoryTask&, const Piece&) const { return {}; }

Result<bool> MirroredBacking::advise_for_peer(MemoryTask&, AddressSpace&, const Piece&, int) const
{
    return true;
}

Result<void> MirroredBacking::prepare_rights(MemoryTask& self, const Piece& piece,
                                             const Attributes& changed) const
{
    Arguments arguments{raw(piece.range.start), piece.range.size(), changed.rights.for_mirror()};
    if (changed.rights.key() == piece.rights.key())
        return self.perform(__NR_mprotect, arguments).error();
    arguments[3] = changed.rights.key();
    return self.perform(__NR_pkey_mprotect, arguments).error();
}

Result<void> MirroredBacking::prepare_growth(MemoryTask& self, const Piece& old, Range added) const
{
    TRY(self.perform(__NR_munmap, {raw(added.start), added.size()}));
    return remap_in_proxy(self, old, {old.range.start, added.end}, 0);
}

Result<void> MirroredBacking::move(MemoryTask& self, const Piece& old, Range target,
                                   const Attributes& attributes, bool keep_old) const
{
    TRY(self.space().pages.lock()->prepare(target));
    TRY(remap_in_proxy(self, old, target, MREMAP_MAYMOVE | MREMAP_FIXED | (keep_old ? MREMAP_DONTUNMAP : 0)));
    return layout::map(self, target, attributes);
}

Result<void> MirroredBacking::lock(MemoryTask& self, const Piece& piece, uint32_t flags) const
{
    Arguments arguments{raw(piece.range.start), piece.range.size()};
    if (flags == 0)
        return piece.has(NAGI_REGION_LOCKED) ? self.perform(__NR_munlock, arguments).error() : Errno::None;
    arguments[2] = (flags & NAGI_REGION_LOCK_ON_FAULT) || piece.rights.none() ? MLOCK_ONFAULT : 0;
    return self.perform(__NR_mlock2, arguments).error();
}

Result<void> MirroredBacking::advise(MemoryTask& self, const Piece& piece, int advice) const
{
    return self
        .perform(__NR_madvise, {raw(piece.range.start), piece.range.size(), static_cast<uint64_t>(advice)})
        .error();
}

Result<void> MirroredBacking::name(MemoryTask& self, const Piece& piece, const Name&, UserAddr as_given) const
{
    return self
        .perform(__NR_prctl, {PR_SET_VMA, PR_SET_VMA_ANON_NAME, raw(piece.range.start), piece.range.size(),
                              raw(as_given)})
        .error();
}

// To Linux, "local" would be where the shadow runs. The shadow's own policy says where the thread does.
Result<long> MirroredBacking::bind(MemoryTask& self, const Piece& piece, const Binding& binding) const
{
    const uint32_t mode = binding.policy.nodes == 0 ? uint32_t{MPOL_DEFAULT} : binding.mode;
    if (!is_on_card()) // Its node is none of Linux's.
        TRY(self.perform(__NR_mbind, {raw(piece.range.start), piece.range.size(), mode, raw(binding.mask),
                                      binding.bits, binding.flags}));
    TRY(layout::change_policy(self.space(), piece, binding.policy));
    return 0;
}

Result<void> MirroredBacking::set_home_node(MemoryTask& self, const Piece& piece, uint64_t node) const
{
    if (!is_on_card())
        TRY(self.perform(__NR_set_mempolicy_home_node, {raw(piece.range.start), piece.range.size(), node}));
    return layout::change_policy(self.space(), piece, piece.policy.with_home(node % NAGI_MAX_NODES));
}

} // namespace nagi

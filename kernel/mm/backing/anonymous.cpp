#include "kernel/mm/backing/kinds.h"
#include "kernel/mm/layout.h"
#include "kernel/mm/migration.h"

namespace nagi {

Result<void> AnonymousBacking::fault(MemoryTask& self, UserAddr address, Access access) const
{
    return self.space().pages.lock()->resolve(address, access, self.policy);
}

void AnonymousBacking::back_ahead(MemoryTask& self, Range range, const Attributes& attributes) const
{
    if (attributes.rights.none() || attributes.has(NAGI_REGION_LOCK_ON_FAULT | NAGI_REGION_WATCHED))
        return;
    if (attributes.has(NAGI_REGION_LOCKED)) {
        std::ignore = populate(self, range);
        return;
    }
    const bool is_reservation =
        !attributes.rights.writable() ||
        attributes.has(NAGI_REGION_NO_RESERVE | NAGI_REGION_THREAD_STACK | NAGI_REGION_GROWS_DOWN);
    const bool first_touch_decides = !std::has_single_bit(self.job().core_nodes) &&
                                     !std::has_single_bit(frames::nodes()) && self.policy.nodes == 0;
    if (!is_reservation && !first_touch_decides && range.size() <= frames::free_bytes(frames::nodes()) / 8 &&
        memory_is_plentiful(range.size()))
        std::ignore = populate(self, range, Pages::Need::Spare);
}

Result<bool> AnonymousBacking::shares_futex(const Piece& piece) const
{
    return piece.rights.writable() ? Result(false) : Errno::Fault;
}

// Linux writes the file. It must be told which parts of the window are the program's memory.
Result<void> AnonymousBacking::show_in_core_file(MemoryTask& self, const Piece& piece) const
{
    if (piece.has(NAGI_REGION_DONT_DUMP) || piece.rights.none())
        return {};
    return self
        .ask(NAGI_DUMP_CORE,
             {raw(piece.range.start), raw(piece.range.end), piece.rights.without_key(), piece.flags})
        .error();
}

Result<void> AnonymousBacking::prepare_rights(MemoryTask& self, const Piece& piece,
                                              const Attributes& changed) const
{
    if (changed.window_rights() == piece.window_rights())
        return {};
    return window::show(self, piece.range, changed.window_rights());
}

// The window is there already.
Result<void> AnonymousBacking::prepare_growth(MemoryTask&, const Piece&, Range) const { return {}; }

Result<void> AnonymousBacking::move(MemoryTask& self, const Piece& old, Range target,
                                    const Attributes& attributes, bool) const
{
    Removed removed;
    {
        // The region and its pages appear together, so no fault can put a page in the way.
        const auto pages = self.space().pages.lock();
        TRY(pages->prepare(old.range));
        if (pages->regions.tree().first_in(target))
            return Errno::NoMemory; // A stack has grown into it.
        const bool was_watched = pages->watchers_of(old.range) != 0;
        TRY(pages->move(old.range, target.start, removed));
        pages->regions.add(target, attributes);
        if (was_watched && attributes.watcher == 0)
            pages->lift_guards(target);
    }
    TRY(window::withdraw(self, removed));
    return attributes.under_plain_window() ? Result<void>()
                                           : window::show(self, target, attributes.window_rights());
}

// To lock it is to back it and to count it. With far memory it is also kept near.
Result<void> AnonymousBacking::lock(MemoryTask& self, const Piece& piece, uint32_t flags) const
{
    if (flags & NAGI_REGION_LOCK_ON_FAULT)
        self.space().pages.lock()->drop_untouched(piece.range);
    return flags == NAGI_REGION_LOCKED && !populate(self, piece.range) ? Errno::Again : Errno::None;
}

Result<void> AnonymousBacking::name(MemoryTask& self, const Piece& piece, const Name& name, UserAddr) const
{
    Attributes changed = piece;
    changed.name = 0;
    if (name[0] != '\0') {
        const auto pages = self.space().pages.lock();
        changed.name = TRY(pages->names.number_for(name, pages->regions));
    }
    return layout::change(self.space(), piece, changed);
}

Result<long> AnonymousBacking::bind(MemoryTask& self, const Piece& piece, const Binding& binding) const
{
    const Policy& policy = binding.policy;
    TRY(layout::change_policy(self.space(), piece, policy));
    if (std::has_single_bit(frames::nodes()))
        return 0;
    const auto destination = [&](Pages::Leaf leaf, unsigned node) {
        return policy.nodes & node_bit(node)
                   ? node
                   : place(policy.is_default() ? self.policy : policy, leaf.range.start, leaf.size()).node;
    };
    return migrate(self, self.space(), piece.range, binding.flags & ~MPOL_MF_STRICT, destination);
}

Result<void> AnonymousBacking::set_home_node(MemoryTask& self, const Piece& piece, uint64_t node) const
{
    TRY(layout::change_policy(self.space(), piece, piece.policy.with_home(node % NAGI_MAX_NODES)));
    self.space().pages.lock()->drop_untouched(piece.range);
    return {};
}

} // namespace nagi
